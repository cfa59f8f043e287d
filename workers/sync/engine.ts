// What the sync worker asks of an engine. Paths are relative to the paired folder, with `/` between names. A call
// that cannot be done rejects with a message that names the cause and the remedy.
import type { Destination } from "../../link/resolver.ts";
import type { Log } from "../../platform/log.ts";
import type { FileSyncStatus, RestoreRequest, Side, TrashEntry, Version } from "../../protocol/sync-files.ts";

export interface EngineOptions {
  hub: Destination & { token: string };
  /** The local folder: an absolute path that exists. */
  folder: string;
  /** A private folder for this pairing and local folder alone. It holds the agreed state and the trash. */
  stateFolder: string;
  /** Patterns, in gitignore syntax, that sync although an ignore matches them. */
  include: string[];
  paused: boolean;
  /** Whether build output that blocks a deletion goes to the trash unasked. */
  autoheal: boolean;
  log: Log;
  /** Called after `status()` has changed, a few times a second at most. */
  onChange(): void;
}

export interface SyncEngine {
  status(): FileSyncStatus;
  /** Returns when both sides agree, or fails naming the conflict, problem, hold, pause or outage. */
  flush(): Promise<void>;
  pause(): Promise<void>;
  resume(): Promise<void>;
  setAutoheal(on: boolean): void;
  /** Applies the deletions held for the local folder and gives their number. Those for the workspace are the hub's to confirm. */
  confirm(): Promise<number>;
  /** Copies the files of every held deletion back to the side that lost them, and gives their number. */
  refill(): Promise<number>;
  /** Both sides of a conflict, for a diff. */
  versions(path: string): Promise<Record<Side, Version>>;
  /** Ends a conflict. The loser goes to its side's trash. */
  resolve(path: string, keep: Side): Promise<void>;
  /** What the trashes hold at or under `path`, newest first. The workspace's entries need a connection. */
  history(path?: string): Promise<TrashEntry[]>;
  /** Brings entries back on the side that kept them, and gives them. What they replace goes to the trash. */
  restore(request: RestoreRequest): Promise<TrashEntry[]>;
  /** Trashes the build output that blocks deletions, and gives the folders that it freed. */
  clean(): Promise<string[]>;
  stop(): Promise<void>;
}

export type CreateEngine = (options: EngineOptions) => SyncEngine;
