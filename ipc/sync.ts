import type { Connection } from "../protocol/connection.ts";
import type { SyncCommand, SyncOutcome } from "../protocol/sync-commands.ts";
import type { FileSyncStatus, RestoreRequest, Side, TrashEntry, Version } from "../protocol/sync-files.ts";
import type { PortReport, RepositoryReport, Switches } from "../protocol/sync-report.ts";
import type { Worker, WorkerStatus } from "./services.ts";

export interface PairingStatus {
  sandboxId: string;
  sandboxUrl: string;
  /** Absent, as `engine` is, when the pairing is for ports alone. */
  localDir?: string;
  engine?: string;
  switches: Switches;
  disabled?: boolean;
  /** Absent when the pairing is disabled, or no process can vouch for it. */
  connection?: Connection;
  files?: FileSyncStatus;
  /** Why the engine could not start. */
  fault?: string;
  ports: PortReport[];
  repositories: RepositoryReport[];
}

export interface SyncStatus extends WorkerStatus {
  pairings: PairingStatus[];
}

/** A pairing is named by its `sandboxId`. Paths are relative to its folder, with `/` between names. */
export interface SyncWorker extends Worker<SyncStatus> {
  run(sandboxId: string, command: SyncCommand): Promise<SyncOutcome>;
  versions(sandboxId: string, path: string): Promise<Record<Side, Version>>;
  history(sandboxId: string, request: { path?: string }): Promise<TrashEntry[]>;
  restore(sandboxId: string, request: RestoreRequest): Promise<TrashEntry[]>;
}
