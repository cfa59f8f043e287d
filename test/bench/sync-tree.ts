// The tree that the sync benchmarks carry, and the timing of a change in it.
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import path from "node:path";
import { otherSide, type Side } from "../../protocol/sync-files.ts";
import { sleep } from "../harness/wait.ts";
import { timed } from "./measure.ts";
import type { Contender } from "./sync-contenders.ts";

export const MIB = 1024 * 1024;

export const setting = (name: string, standard: number) => Number(process.env[`TOWLINE_BENCH_${name}`]) || standard;

/** Twelve files to a folder, three levels down. */
export const fileAt = (index: number) =>
  `p${Math.floor(index / 2400)}/m${Math.floor(index / 120) % 20}/d${Math.floor(index / 12) % 10}/file-${index}.ts`;

/** Sizes fall off as in a source tree: most files have a few KB, and a few have megabytes. */
export function plantTree(root: string, files: number, bytes: number): void {
  const weights = Array.from({ length: files }, (_, index) => (((index * 0.6180339887) % 1) + 0.0005) ** -0.9);
  const scale = bytes / weights.reduce((sum, weight) => sum + weight, 0);
  const text = Buffer.from(randomBytes(24 * MIB).toString("base64"));
  for (const [index, weight] of weights.entries()) {
    const file = path.join(root, fileAt(index));
    if (index % 12 === 0) fs.mkdirSync(path.dirname(file), { recursive: true });
    const start = (index * 7919) % (16 * MIB);
    fs.writeFileSync(file, text.subarray(start, start + Math.ceil(weight * scale)));
  }
}

export async function arrival(isThere: () => boolean): Promise<void> {
  const deadline = Date.now() + 600_000;
  while (!isThere()) {
    if (Date.now() > deadline) throw new Error("A change never arrived.");
    await sleep(1);
  }
}

export const holds = (file: string, text: string) => fs.existsSync(file) && fs.readFileSync(file, "utf8") === text;

/** The time until an edit of the file with that index shows on the other side. */
export function timeEdit(contender: Contender, from: Side, index: number): Promise<number> {
  const [file, text] = [fileAt(index), randomBytes(1000).toString("hex")];
  return timed(async () => {
    fs.writeFileSync(path.join(contender[from], file), text);
    const carried = contender.carry?.(from, file);
    await Promise.all([carried, arrival(() => holds(path.join(contender[otherSide(from)], file), text))]);
  });
}
