// A large file on its way in. It outlives a lost connection and a restart, so that its transfer resumes.
import { chmodSync, closeSync, constants, copyFileSync, ftruncateSync, openSync, readdirSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../platform/errors.ts";
import { BLOCK_BYTES } from "../entry.ts";
import { Trash } from "../trash.ts";
import { digestOfBlock, stampOf } from "./content.ts";
import { Stale } from "./failure.ts";
import { Parents } from "./parents.ts";
import { discard, lstatIfThere, type Place, writeAt } from "./staging.ts";

export const PARTIAL_PREFIX = "part-";
const PARTIAL_KEPT_MS = 24 * 3_600_000;
const LITTER_KEPT_MS = 600_000;

interface Start {
  root: string;
  partial: string;
  size: number;
  /** The file that it will replace, whose blocks may be reused. */
  basis?: string;
  basisStamp?: number;
}

/** Gives the partial file its full size, and says what it holds: zeros, the unchanged basis, or anything. */
export function startPartial({ root, partial, size, basis, basisStamp }: Start): "zeros" | "basis" | "unknown" {
  let holds: ReturnType<typeof startPartial> = lstatIfThere(partial) ? "unknown" : "zeros";
  if (holds === "zeros" && basis !== undefined) {
    const file = new Parents(root).resolve(basis);
    if (!lstatIfThere(file)?.isFile()) throw new Stale();
    copyFileSync(file, partial, constants.COPYFILE_FICLONE);
    const stats = lstatIfThere(file);
    holds = stats && stampOf(stats) === basisStamp ? "basis" : "unknown";
  }
  if (holds !== "zeros") chmodSync(partial, 0o600);
  const fd = openSync(partial, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    ftruncateSync(fd, size);
  } finally {
    closeSync(fd);
  }
  return holds;
}

export function writeBlock(job: { partial: string; index: number; digest: Uint8Array; data: Uint8Array }): void {
  if (!digestOfBlock(job.data).equals(job.digest)) throw new Stale();
  const fd = openSync(job.partial, constants.O_WRONLY);
  try {
    writeAt(fd, job.data, job.index * BLOCK_BYTES);
  } finally {
    closeSync(fd);
  }
}

/** Drops what the trash's retention lets go, what a killed process left staged, and transfers that never resumed. */
export function tidy({ staging, trash }: Pick<Place, "staging" | "trash">): void {
  new Trash(trash).prune();
  for (const name of unlessMissing(() => readdirSync(staging)) ?? []) {
    const file = path.join(staging, name);
    const age = Date.now() - (lstatIfThere(file)?.ctimeMs ?? Date.now());
    if (age > (name.startsWith(PARTIAL_PREFIX) ? PARTIAL_KEPT_MS : LITTER_KEPT_MS)) discard(file);
  }
}
