import { mkdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { codeOf } from "./errors.ts";

/** A path under the state folder. */
export function statePath(...parts: string[]): string {
  return path.resolve(expandHome(process.env.TOWLINE_HOME || "~/.towline"), ...parts);
}

/** A folder under the state folder, made private to this user if it is new. */
export function stateFolder(...parts: string[]): string {
  const folder = statePath(...parts);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** The real path of a folder that Towline makes for the user's work, which is no part of its state. */
export function workFolder(...parts: string[]): string {
  return realPath(path.join(homedir(), "towline", ...parts));
}

/** Expands a leading `~` segment, and no other tilde. */
export function expandHome(file: string): string {
  return file === "~" || file.startsWith("~/") || file.startsWith(`~${path.sep}`) ? homedir() + file.slice(1) : file;
}

/** A path as a user typed it, made absolute. */
export function absolutePath(file: string): string {
  return path.resolve(expandHome(file));
}

/** Whether `file` is `folder` or lies under it, by whole segments. Both must be absolute and normalised. */
export function isWithin(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

const MAX_DANGLING_LINKS = 40;

/** Where a write to `file` would land: every link is followed, dangling ones too, and the end need not exist. */
export function realPath(file: string, linksLeft = MAX_DANGLING_LINKS): string {
  try {
    return realpathSync.native(file);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || linksLeft === 0 || path.dirname(file) === file) throw error;
  }
  const parent = realPath(path.dirname(file), linksLeft);
  const missing = path.join(parent, path.basename(file));
  let target: string;
  try {
    target = readlinkSync(missing);
  } catch {
    return missing;
  }
  return realPath(path.resolve(parent, target), linksLeft - 1);
}

/** Where each kind of login entry is kept. */
export function loginEntryPaths(): { systemd: string; xdg: string; launchd: string } {
  const config = process.env.XDG_CONFIG_HOME || path.join(homedir(), ".config");
  return {
    systemd: path.join(config, "systemd", "user", "towline.service"),
    xdg: path.join(config, "autostart", "towline.desktop"),
    launchd: path.join(homedir(), "Library", "LaunchAgents", "dev.towline.agent.plist"),
  };
}

/** The real paths that file tools and sync never touch: the state folder and the login entry with its drop-ins. */
export function ownPaths(): string[] {
  const entries = loginEntryPaths();
  return [statePath(), ...Object.values(entries), `${entries.systemd}.d`].map((own) => {
    try {
      return realPath(own);
    } catch {
      // What this user cannot resolve, its tools cannot reach by another name either.
      return own;
    }
  });
}
