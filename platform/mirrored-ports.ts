// A mirror leads to another computer, so a port that one holds must never be taken for a local hub. The sync worker
// notes its ports here for the other workers to see.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "./errors.ts";
import { stateFolder, statePath } from "./paths.ts";
import { isAlive } from "./processes.ts";

/** Call before binding the port; call the result once it is closed. */
export function noteMirroredPort(port: number): () => void {
  const note = path.join(stateFolder("run", "ports"), String(port));
  writeFileSync(note, String(process.pid));
  return () => rmSync(note, { force: true });
}

export function isMirroredPort(port: number): boolean {
  const holder = Number(unlessMissing(() => readFileSync(statePath("run", "ports", String(port)), "utf8")));
  return holder > 0 && isAlive(holder);
}
