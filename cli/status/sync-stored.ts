import type { SyncStatus } from "../../ipc/sync.ts";
import { storedPairingStatus } from "../../state/pairing-status.ts";
import { syncState } from "../../state/sync.ts";

export function storedSyncStatus(): SyncStatus {
  const { state, problem } = syncState.read();
  return { pairings: state.pairings.map(storedPairingStatus), problems: problem ? [problem] : [] };
}
