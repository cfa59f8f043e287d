// How a plan's operations for one side are grouped for the journey.
import type { Operation } from "../../protocol/replica.ts";
import { type Entry, FOLDER, isFile } from "../entry.ts";
import { batchedBytes, needsContent, travelsInBlocks } from "../operation.ts";
import { parentOf } from "../relative-path.ts";

const BATCH_BYTES = 1536 * 1024;
const BATCH_OPERATIONS = 256;
/** A batch this full ends before a new folder, since a folder that one batch holds is made in one step. */
const NEARLY_FULL = 0.6;

/** Turns a new file and the removal of an equal one into a rename, and gives the removals that are left. */
export function pairRenames(
  puts: Operation[],
  removals: Operation[],
  mayRename: (path: string) => boolean,
): Operation[] {
  if (puts.length === 0 || removals.length === 0) return removals;
  const leaving = new Map<Entry | undefined, Operation[]>();
  for (const removal of removals.toReversed()) {
    const alike = leaving.get(removal.old);
    if (alike) alike.push(removal);
    else if (isFile(removal.old)) leaving.set(removal.old, [removal]);
  }
  const renamed = new Set<Operation>();
  for (const put of puts) {
    const source = needsContent(put) && mayRename(put.path) ? leaving.get(put.entry)?.pop() : undefined;
    if (!source) continue;
    put.from = source.path;
    renamed.add(source);
  }
  return removals.filter((removal) => !renamed.has(removal));
}

export interface Batches {
  /** The new folders that more than one batch needs, parents first. */
  folders: Operation[];
  /** Once those exist, these depend on nothing and can travel side by side. */
  batches: Operation[][];
  large: Operation[];
}

export function batchPuts(puts: Operation[]): Batches {
  const batches: Operation[][] = [];
  const large: Operation[] = [];
  const batchOfFolder = new Map<string, Operation[]>();
  const shared = new Set<string>();
  let bytes = 0;
  for (const put of puts) {
    let batch = batches.at(-1);
    if (travelsInBlocks(put)) {
      large.push(put);
      batch = undefined;
    } else {
      const share = put.entry === FOLDER ? NEARLY_FULL : 1;
      if (!batch || batch.length >= share * BATCH_OPERATIONS || bytes >= share * BATCH_BYTES) {
        [batch, bytes] = [[], 0];
        batches.push(batch);
      }
      batch.push(put);
      bytes += batchedBytes(put);
      if (put.entry === FOLDER) batchOfFolder.set(put.path, batch);
    }
    let folder = parentOf(put.path);
    if (batchOfFolder.get(folder) === batch) continue;
    for (; batchOfFolder.has(folder) && !shared.has(folder); folder = parentOf(folder)) shared.add(folder);
  }
  const rest = batches.map((batch) => batch.filter(({ path }) => !shared.has(path)));
  return {
    folders: puts.filter(({ path }) => shared.has(path)),
    batches: rest.filter(({ length }) => length > 0),
    large,
  };
}
