import type { EventEmitter } from "node:events";
import type { Changes, Contents, Description, Files, Operation, Rules } from "../protocol/replica.ts";
import type { Trashed, Version } from "../protocol/sync-files.ts";
import type { Entry } from "./entry.ts";
import type { Restored } from "./restore.ts";
import type { Tree } from "./tree.ts";

export interface EndpointEvents {
  /** The tree has changed, or scanning has ended. */
  changes: [Changes];
  notice: [];
  /** The folder has vanished or been replaced, and must be opened again. */
  lost: [];
}

/** The positions of the operations that failed, each with why. */
export type Failures = [index: number, message: string][];

/** One side of a sync: a folder on this computer, or one behind a socket. */
export interface Endpoint {
  readonly events: EventEmitter<EndpointEvents>;
  readonly tree: Tree;
  readonly isScanning: boolean;
  /** Something that does not stop the sync, but that the user should mend. */
  readonly notice: string | undefined;
  describe(): Promise<Description>;
  /** Resolves when the tree is complete under these rules. It is kept up to date from then on. */
  open(rules: Rules): Promise<void>;
  /** Resolves when the tree has all that was on disk at the call. */
  rescan(): Promise<void>;
  /** Reads these files again, whatever their stamps say. */
  recheck(paths: string[]): Promise<void>;
  read(files: Files): Promise<Contents>;
  /** The tree shows the outcome by the time this resolves. */
  apply(operations: Operation[], data: Uint8Array): Promise<Failures>;
  /** The digests of a large file's blocks, end to end. */
  digests(path: string, entry: Entry): Promise<{ data: Uint8Array; private: boolean }>;
  /** Starts or resumes receiving a large file, and gives the blocks that it lacks. */
  stage(path: string, entry: Entry, digests: Uint8Array): Promise<number[]>;
  readBlock(path: string, entry: Entry, index: number): Promise<Uint8Array>;
  writeBlock(path: string, index: number, data: Uint8Array): Promise<void>;
  version(path: string): Promise<Version>;
  history(path: string): Promise<Trashed[]>;
  restore(ids: string[], onlyMissing: boolean): Promise<Restored>;
}
