import path from "node:path";
import type { Log } from "../../platform/log.ts";
import { tunable } from "../../platform/time.ts";
import { onPool } from "../../replica/disk/pool.ts";
import { trashIn } from "../../replica/folder/root.ts";
import { engineStatePath, syncState } from "../../state/sync.ts";

const EVERY_MS = tunable("TOWLINE_FORMER_TRASH_MS", 3_600_000);

/** An engine prunes its own trash. That of a folder which no longer syncs has the same retention, and no engine. */
export function keepFormerTrashPruned(log: Pick<Log, "warn">): void {
  setInterval(() => {
    for (const stateFolder of syncState.read().state.formerFolders.map(engineStatePath))
      onPool("tidy", { staging: path.join(stateFolder, "staging"), trash: trashIn(stateFolder) }).catch(
        (error: unknown) => log.warn({ err: error }, "a former folder's trash was not pruned"),
      );
  }, EVERY_MS).unref();
}
