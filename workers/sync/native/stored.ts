// The machine's own trash, which can be used with no engine and no hub.
import { realPath } from "../../../platform/paths.ts";
import type { RestoreRequest, Side, TrashEntry, Trashed } from "../../../protocol/sync-files.ts";
import { listTrash, restoreStored } from "../../../replica/folder/stored-trash.ts";
import type { EngineOptions } from "../engine.ts";

type Stored = Pick<EngineOptions, "folder" | "stateFolder">;

export const onSide = (side: Side, entries: Trashed[]): TrashEntry[] => entries.map((entry) => ({ ...entry, side }));

export async function storedHistory({ stateFolder }: Stored, path?: string): Promise<TrashEntry[]> {
  return onSide("local", await listTrash(stateFolder, path));
}

export async function storedRestore({ folder, stateFolder }: Stored, request: RestoreRequest): Promise<TrashEntry[]> {
  return onSide("local", await restoreStored({ root: realPath(folder), stateFolder }, request));
}
