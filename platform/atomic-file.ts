import { closeSync, fchmodSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

/** Replaces a file in one step that a crash or power cut cannot tear. It is private to this user by default. */
export function writeFileAtomic(file: string, data: string | Uint8Array, mode = 0o600): void {
  const staged = path.join(path.dirname(file), `.towline-tmp-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const fd = openSync(staged, "wx", 0o600);
  try {
    try {
      writeFileSync(fd, data);
      fchmodSync(fd, mode);
      fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(staged, file);
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  }
}
