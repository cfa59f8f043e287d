// A folder's trash, for callers that must not block. None of this needs a running sync.
import { existsSync } from "node:fs";
import type { RestoreRequest, Trashed } from "../../protocol/sync-files.ts";
import { onPool } from "../disk/pool.ts";
import type { Place } from "../disk/staging.ts";
import { type Restored, refuseFailures, selectForRestore } from "../restore.ts";
import { closeStaging, describePlace, identityOf, openStaging, trashIn } from "./root.ts";

interface Stored {
  /** A real path. */
  root: string;
  stateFolder: string;
}

const TIDY_AFTER_MS = 60_000;

export async function listTrash(stateFolder: string, under = ""): Promise<Trashed[]> {
  const trash = trashIn(stateFolder);
  return existsSync(trash) ? onPool("listTrash", { trash, under }) : [];
}

export async function restoreEntries(
  { root, stateFolder }: Stored,
  ids: string[],
  onlyMissing: boolean,
): Promise<Restored> {
  identityOf(root);
  const place = describePlace(root, stateFolder);
  openStaging(place);
  try {
    return await onPool("restoreFromTrash", { place, ids, onlyMissing });
  } finally {
    closeStaging(place);
  }
}

/** Restores from this one trash. */
export async function restoreStored(stored: Stored, request: RestoreRequest): Promise<Trashed[]> {
  const { entries, onlyMissing } = selectForRestore(await listTrash(stored.stateFolder, request.path), request);
  const result = await restoreEntries(
    stored,
    entries.map(({ id }) => id),
    onlyMissing,
  );
  refuseFailures(result);
  return result.restored;
}

/** Applies the retention once the work that prompted it is likely to be over. */
export function tidySoon({ staging, trash }: Place): void {
  setTimeout(() => onPool("tidy", { staging, trash }).catch(() => {}), TIDY_AFTER_MS).unref();
}
