import type { SyncStatus } from "../../ipc/sync.ts";

export function storedSyncStatus(): SyncStatus {
  return { problems: [] };
}
