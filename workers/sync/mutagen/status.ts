import type { FileSyncStatus, Hold, Progress } from "../../../protocol/sync-files.ts";
import type { SessionState } from "./session-state.ts";

export const NOTHING_KNOWN = { files: 0, conflicts: [], problems: [], holds: [] };

/** The status of the files' session. `stagingSince` is when its transfer began. */
export function sessionStatus(session: SessionState, holds: Hold[], stagingSince: number): FileSyncStatus {
  const { phase, local, remote, conflicts, unlistedConflicts, problems, lastError, cycles } = session;
  const isStarting = phase === "disconnected" || phase === "rootless" || (phase === "watching" && cycles === 0);
  return {
    state: isStarting ? "scanning" : phase === "emptied" ? "watching" : phase,
    files: Math.min(local.files, remote.files),
    progress: progressOf(session, stagingSince),
    conflicts: conflicts.map(({ untracked: _, ...conflict }) => conflict),
    unlistedConflicts: unlistedConflicts || undefined,
    problems: lastError ? [...problems, { side: "local", path: "", message: `Mutagen says: ${lastError}` }] : problems,
    holds: (phase === "emptied" ? [haltOf(session)] : holds).map((hold) => ({ ...hold, byMachine: true })),
  };
}

export function backupStatus(session: SessionState | undefined, holds: Hold[]): FileSyncStatus["backup"] {
  if (!session) return undefined;
  const { phase, problems, conflicts, cycles } = session;
  if (phase === "emptied" || phase === "rootless" || holds.length + problems.length + conflicts.length > 0)
    return "incomplete";
  return phase === "watching" && cycles > 0 ? "current" : "copying";
}

function haltOf({ local, remote }: SessionState): Hold {
  const side = local.files + local.folders > remote.files + remote.folders ? "local" : "remote";
  const files = Math.max(local.files, remote.files);
  return { side, reason: "emptied", files, totalFiles: files, examples: ["everything"] };
}

/** Mutagen does not say how many bytes are to come, so the difference of the two sides stands in. */
function progressOf({ local, remote }: SessionState, since: number): Progress | undefined {
  const staging = local.staging ?? remote.staging;
  if (!staging) return undefined;
  const totalBytes = Math.max(staging.bytes, Math.abs(local.bytes - remote.bytes));
  return {
    ...staging,
    totalBytes,
    bytesPerSecond: Math.round((staging.bytes * 1000) / Math.max(100, Date.now() - since)),
  };
}
