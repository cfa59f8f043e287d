// A worker's children each lead a process group. A note on disk for each lets the supervisor end them when the
// worker dies without the chance to.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "./errors.ts";
import { statePath } from "./paths.ts";
import { bootId, processStat, signalProcess } from "./processes.ts";
import { pollFor } from "./time.ts";

let thisBoot: string | undefined;

/** Notes a child that was spawned `detached`. Call the result once the group has ended or may stay. */
export function noteGroup(owner: string, pid: number): () => void {
  thisBoot ??= bootId();
  const note = statePath("run", "groups", `${owner}_${thisBoot}_${pid}_${processStat(pid)?.started ?? Date.now()}`);
  try {
    mkdirSync(path.dirname(note), { recursive: true, mode: 0o700 });
    writeFileSync(note, "");
  } catch {
    // On a full disk the command still runs; only the clean-up after a crash is lost.
  }
  return () => rmSync(note, { force: true });
}

/** Kills the groups that an earlier process of that name left behind. */
export function reapGroups(owner: string): void {
  const folder = statePath("run", "groups");
  for (const note of unlessMissing(() => readdirSync(folder)) ?? []) {
    const [name, boot, pid, started = ""] = note.split("_");
    if (name !== owner) continue;
    thisBoot ??= bootId();
    if (boot === thisBoot && !isReused(Number(pid), started)) signalGroup(Number(pid), "SIGKILL");
    rmSync(path.join(folder, note), { force: true });
  }
}

/** A group's id is not given out again while it has members, so only a live leader can be a stranger. */
function isReused(pid: number, started: string): boolean {
  if (!signalProcess(pid, 0)) return false;
  if (process.platform === "linux") return processStat(pid)?.started !== started;
  const [file, ...args] =
    process.platform === "win32"
      ? (["powershell", "-NoProfile", "-Command", `(Get-Process -Id ${pid}).StartTime.ToString('o')`] as const)
      : (["/bin/ps", "-o", "lstart=", "-p", String(pid)] as const);
  try {
    return !(
      Date.parse(
        execFileSync(file, args, { env: { ...process.env, LC_ALL: "C" } })
          .toString()
          .trim(),
      ) <= Number(started)
    );
  } catch {
    return true;
  }
}

export function signalGroup(pid: number, signal: "SIGTERM" | "SIGKILL"): void {
  if (process.platform === "win32")
    execFile("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, () => {});
  else signalProcess(-pid, signal);
}

/** Asks a whole group to end, and kills what is left after the grace period. True when that was needed. */
export async function endGroup(pid: number, graceMs: number): Promise<boolean> {
  signalGroup(pid, "SIGTERM");
  if (await pollFor(() => !signalProcess(process.platform === "win32" ? pid : -pid, 0), graceMs)) return false;
  signalGroup(pid, "SIGKILL");
  return true;
}
