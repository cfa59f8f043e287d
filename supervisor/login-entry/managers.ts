// What each system needs done to hold a login entry.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import path from "node:path";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { unlessMissing } from "../../platform/errors.ts";
import { loginEntryPaths, statePath } from "../../platform/paths.ts";
import { START_FOLDER } from "../../platform/start-folder.ts";
import { desktopEntry, type EntrySpec, LAUNCHD_LABEL, launchdAgent, systemdUnit, windowsTask } from "./texts.ts";

export interface Manager {
  kind: "systemd" | "xdg" | "launchd" | "windows";
  /** Where the entry is, for a person. */
  place: string;
  read(): Promise<string | undefined>;
  /** Whether the manager is there to take an entry. */
  usable?(): Promise<boolean>;
  install(spec: EntrySpec): Promise<unknown>;
  /** Only systemd can hold an entry and not use it. */
  enabled?(): boolean;
  /** Leaves a running agent alone: it may be the caller. */
  remove(): Promise<unknown>;
  /** Only a manager that restarts the agent starts and stops it. */
  start?(): Promise<unknown>;
  stop?(): Promise<unknown>;
}

const COMMAND_MS = 20_000;
const TASK = "Towline";

/** This system's kinds of entry, the best first. */
export function managers(): Manager[] {
  const paths = loginEntryPaths();
  if (process.platform === "win32") return [taskScheduler()];
  if (process.platform === "darwin") return [launchd(paths.launchd)];
  return [systemd(paths.systemd), { kind: "xdg", ...entryFile(paths.xdg, desktopEntry) }];
}

/** Runs a manager's command, and fails in its words. */
export function command(file: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(file, args, { cwd: START_FOLDER, timeout: COMMAND_MS, windowsHide: true }, (error, stdout, stderr) => {
      if (error) reject(new Error(`${file} ${args.join(" ")} failed: ${stderr.trim() || error.code || error.signal}`));
      else resolve(stdout);
    });
  });
}

function succeeds(running: Promise<unknown>): Promise<boolean> {
  return running.then(
    () => true,
    () => false,
  );
}

function entryFile(place: string, text: (spec: EntrySpec) => string): Omit<Manager, "kind"> {
  return {
    place,
    read: async () => unlessMissing(() => readFileSync(place, "utf8")),
    async install(spec) {
      mkdirSync(path.dirname(place), { recursive: true });
      writeFileAtomic(place, text(spec), 0o644);
    },
    remove: async () => rmSync(place, { force: true }),
  };
}

function systemd(place: string): Manager {
  const file = entryFile(place, systemdUnit);
  const unit = path.basename(place);
  const wanted = path.join(path.dirname(place), "default.target.wants", unit);
  const systemctl = (...args: string[]): Promise<string> => command("systemctl", "--user", ...args);
  return {
    ...file,
    kind: "systemd",
    usable: () => succeeds(systemctl("show-environment")),
    async install(spec) {
      await file.install(spec);
      await systemctl("daemon-reload");
      await systemctl("enable", unit);
    },
    enabled: () => existsSync(wanted),
    async remove() {
      await succeeds(systemctl("disable", unit));
      // Where the manager cannot be reached, the link that `enable` made is still there.
      rmSync(wanted, { force: true });
      await file.remove();
      await succeeds(systemctl("daemon-reload"));
    },
    start: () => systemctl("start", unit),
    // The supervisor answers a signal with a code that systemd would show as a failure.
    stop: () => systemctl("stop", unit).then(() => succeeds(systemctl("reset-failed", unit))),
  };
}

function launchd(place: string): Manager {
  const domain = `gui/${process.getuid?.()}`;
  const service = `${domain}/${LAUNCHD_LABEL}`;
  return {
    ...entryFile(place, launchdAgent),
    kind: "launchd",
    start: () =>
      command("launchctl", "bootstrap", domain, place).catch(() => command("launchctl", "kickstart", service)),
    stop: () => command("launchctl", "bootout", service),
  };
}

function taskScheduler(): Manager {
  return {
    kind: "windows",
    place: `the scheduled task "${TASK}"`,
    read: () => command("schtasks", "/Query", "/TN", TASK, "/XML").catch(() => undefined),
    install(spec) {
      const file = statePath("task.xml");
      const user = [process.env.USERDOMAIN, userInfo().username].filter(Boolean).join("\\");
      writeFileSync(file, `\ufeff${windowsTask(spec, user)}`, "utf16le");
      return command("schtasks", "/Create", "/TN", TASK, "/XML", file, "/F").finally(() => rmSync(file));
    },
    remove: () => command("schtasks", "/Delete", "/TN", TASK, "/F"),
  };
}
