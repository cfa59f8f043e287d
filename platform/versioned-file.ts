// Whole files in one folder, each with a version that lets a writer notice another's change.
import { createHash } from "node:crypto";
import { type Stats, statSync } from "node:fs";
import path from "node:path";
import { decode, isBinary } from "./encoding.ts";
import { isWithin, realPath } from "./paths.ts";
import { readBytes } from "./read-bytes.ts";
import { inTurn, replaceFile } from "./replace-file.ts";

export function versionOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** The real path of `asked`, unless it leads out of the folder, whose own path must be real. */
export function realPathIn(folder: string, asked: string): string | undefined {
  const real = realPath(path.resolve(folder, asked));
  return isWithin(folder, real) ? real : undefined;
}

export async function readWhole(file: string, maxBytes: number): Promise<Buffer> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${file} does not exist. List its folder to see what does.`);
  needFile(file, stats);
  if (stats.size > maxBytes) throw new Error(`${file} is over ${maxBytes} bytes. Open it on its own computer.`);
  return readBytes(file, stats.size);
}

/** Absent when the bytes are not text. */
export function textOf(bytes: Uint8Array): string | undefined {
  const text = decode(bytes);
  return isBinary(text) ? undefined : text;
}

/** With `expected`, it writes only over that version, or where that is empty, only a new file. It gives the new version. */
export function writeWhole(file: string, bytes: Uint8Array, maxBytes: number, expected?: string): Promise<string> {
  return inTurn(file, async () => {
    if (bytes.length > maxBytes) throw new Error(`The content is over ${maxBytes} bytes. Write it on that computer.`);
    const before = statSync(file, { throwIfNoEntry: false });
    if (before) needFile(file, before);
    if (expected === "" && before) throw new Error(`${file} exists already. Choose another name.`);
    if (expected && !(before && versionOf(await readWhole(file, maxBytes)) === expected))
      throw new Error(`${file} has changed since it was read, so it was left alone. Read it, and try again.`);
    await replaceFile(file, bytes, before);
    return versionOf(bytes);
  });
}

function needFile(file: string, stats: Stats): void {
  if (!stats.isFile())
    throw new Error(`${file} is ${stats.isDirectory() ? "a folder" : "no regular file"}. Name a file.`);
}
