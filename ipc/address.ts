import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import path from "node:path";
import { stateFolder, statePath } from "../platform/paths.ts";

/** macOS allows 104 bytes, and Node cuts a longer socket path short without a word. This leaves room for a name. */
const MAX_FOLDER_BYTES = 60;

/** The private folder of this home's sockets: `run/`, or a short stand-in for it when that path is too long. */
export function socketFolder(): string {
  const folder = statePath("run");
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return folder;
  return `/tmp/towline-${process.getuid?.()}-${homeDigest()}`;
}

export function socketPath(name: string): string {
  if (process.platform === "win32") return `\\\\.\\pipe\\towline-${homeDigest()}-${name}`;
  return path.join(socketFolder(), `${name}.sock`);
}

/** Whoever can reach a socket controls the process behind it, so its folder must be ours alone. */
export function prepareSocketFolder(): void {
  stateFolder("run");
  if (process.platform === "win32") return;
  mkdirSync(socketFolder(), { recursive: true, mode: 0o700 });
  checkSocketFolder();
  chmodSync(socketFolder(), 0o700);
}

/** Refuses a folder that another user made in our place. */
export function checkSocketFolder(): void {
  if (process.platform === "win32") return;
  const folder = socketFolder();
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (stats && (!stats.isDirectory() || stats.uid !== process.getuid?.())) {
    throw new Error(`${folder} is not a folder of this user's. Remove it, or set TOWLINE_HOME to another folder.`);
  }
}

function homeDigest(): string {
  // Loading crypto costs `status` a tenth of its time, and most homes never need it.
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(statePath()).digest("hex").slice(0, 16);
}
