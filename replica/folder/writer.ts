import { messageOf } from "../../platform/errors.ts";
import type { Operation } from "../../protocol/replica.ts";
import type { Step } from "../disk/apply.ts";
import { isSmall, runSized } from "../disk/pool.ts";
import type { Place } from "../disk/staging.ts";
import type { Failures } from "../endpoint.ts";
import { FOLDER, isFile, sizeOf, withExecutable } from "../entry.ts";
import { batchedBytes, STALE, travelsInBlocks } from "../operation.ts";
import { parentOf } from "../relative-path.ts";
import type { Boundary } from "./boundary.ts";
import type { FolderIndex } from "./folder-index.ts";
import type { Incoming } from "./incoming.ts";
import { openStaging } from "./root.ts";
import type { Scanner } from "./scanner.ts";

export interface Parts {
  place: Place;
  boundary: Boundary;
  index: FolderIndex;
  incoming: Incoming;
  scanner: Scanner;
  writing: Set<string>;
}

/** Applies the operations that the boundary admits and the index bears out, and records what came of them. */
export async function write(parts: Parts, operations: Operation[], data: Uint8Array): Promise<Failures> {
  const { place, boundary, index, scanner, writing } = parts;
  const failures: Failures = [];
  const admitted: [position: number, step: Step][] = [];
  const newFolders = new Set<string>();
  let [offset, bytes] = [0, 0];
  for (const [position, operation] of operations.entries()) {
    const step = admit(parts, operation, offset, newFolders);
    offset += batchedBytes(operation);
    if (typeof step === "string") {
      failures.push([position, step]);
      continue;
    }
    admitted.push([position, step]);
    bytes += step.reason === "residue" ? Number.POSITIVE_INFINITY : sizeOf(step.old) + sizeOf(step.entry);
    writing.add(step.path);
    if (step.from !== undefined) writing.add(step.from);
    if (step.entry === FOLDER) newFolders.add(step.path);
  }
  const steps = admitted.map(([, step]) => step);
  const run = async () => {
    if (steps.some(({ entry }) => entry !== undefined)) openStaging(place);
    return runSized("applySteps", { place, rules: boundary.ignores.rules, steps, data }, isSmall(steps.length, bytes));
  };
  const results = await run().catch((error: unknown) => steps.map(() => messageOf(error)));
  for (const [at, [position, { path, from, entry }]] of admitted.entries()) {
    const result = results[at];
    if (typeof result === "string") {
      failures.push([position, result]);
      index.distrust(path);
    } else {
      if (from !== undefined) index.set(from, undefined);
      index.set(path, place.modeless && entry && isFile(entry) ? withExecutable(entry, false) : entry, result);
    }
    for (const touched of from === undefined ? [path] : [from, path]) {
      writing.delete(touched);
      // A new folder's listing covers what is in it.
      if (!newFolders.has(parentOf(touched))) scanner.written(touched);
    }
  }
  return failures;
}

function admit(parts: Parts, operation: Operation, offset: number, newFolders: Set<string>): Step | string {
  const { index, boundary, incoming, writing } = parts;
  const { path, old, entry, from } = operation;
  const folder = parentOf(path);
  if (!index.folders.has(folder) && !newFolders.has(folder)) return STALE;
  const refusal = boundary.refusal(operation);
  if (refusal) return refusal;
  if (index.get(path) !== old || writing.has(path) || (old === FOLDER && entry !== undefined)) return STALE;
  const step: Step = { ...operation, offset };
  if (old !== undefined) step.stamp = index.stamp(path);
  if (from !== undefined) {
    if (!isFile(entry) || index.get(from) !== entry || writing.has(from)) return STALE;
    step.fromStamp = index.stamp(from);
  } else if (travelsInBlocks(operation)) {
    step.staged = incoming.take(path, entry);
    if (!step.staged) return STALE;
  }
  return step;
}
