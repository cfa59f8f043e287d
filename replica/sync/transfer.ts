import { messageOf } from "../../platform/errors.ts";
import type { Files, Operation } from "../../protocol/replica.ts";
import { isSmall } from "../disk/pool.ts";
import type { Endpoint } from "../endpoint.ts";
import { BLOCK_BYTES } from "../entry.ts";
import { chunksOf, eachAtMost, Limiter } from "../limiter.ts";
import { batchedBytes, contentBytes, needsContent, STALE, travelsInBlocks } from "../operation.ts";
import { hasAncestorIn } from "../relative-path.ts";
import { ChannelClosed } from "../wire/channel.ts";
import { batchPuts } from "./batches.ts";

const BATCHES_IN_FLIGHT = 6;
const BLOCKS_IN_FLIGHT = 8;
const LARGE_FILES_AT_ONCE = 8;
const OPERATIONS_IN_ORDER = 1024;
const NO_DATA = new Uint8Array();

export type Sender = Pick<Endpoint, "read" | "digests" | "readBlock" | "recheck">;
export type Receiver = Pick<Endpoint, "apply" | "stage" | "writeBlock">;

export interface Ledger {
  /** Aborted when no more may be started. */
  signal: AbortSignal;
  sending(operations: Operation[]): void;
  moved(bytes: number): void;
  /** `failures` has a message at the position of each operation that failed. */
  finished(operations: Operation[], failures: Map<number, string>): void;
}

/** Carries operations to one side. Small jobs have a lane of their own, so that an edit does not wait behind a bulk copy. */
export class Transfer {
  private readonly express = new Limiter(16);
  private readonly bulk = new Limiter(BATCHES_IN_FLIGHT);
  private readonly blocks = new Limiter(BLOCKS_IN_FLIGHT);
  private readonly largeFiles = new Limiter(LARGE_FILES_AT_ONCE);

  constructor(
    private readonly from: Sender,
    private readonly to: Receiver,
    private readonly ledger: Ledger,
  ) {}

  /** Removals come last, as renames may take files out of the folders that they remove. */
  async run(puts: Operation[], removals: Operation[]): Promise<void> {
    const { folders, batches, large } = batchPuts(puts);
    const failed = new Set<string>();
    const send = (batch: Operation[]): Promise<void> => this.sendBatch(batch, failed);
    await eachAtMost(1, chunksOf(folders, OPERATIONS_IN_ORDER), send);
    const lanes = [
      eachAtMost(BATCHES_IN_FLIGHT, batches, send).then(() =>
        eachAtMost(1, chunksOf(removals, OPERATIONS_IN_ORDER), send),
      ),
      eachAtMost(LARGE_FILES_AT_ONCE, large, (put) => this.largeFiles.run(() => this.sendLarge(put, failed))),
    ];
    await Promise.allSettled(lanes);
    await Promise.all(lanes);
  }

  private async sendBatch(all: Operation[], failed: Set<string>): Promise<void> {
    const operations = this.withoutOrphans(all, failed);
    const bytes = operations.reduce((sum, operation) => sum + batchedBytes(operation), 0);
    const carried = operations.filter((operation) => needsContent(operation) && !travelsInBlocks(operation));
    if (operations.length === 0) return;
    await (isSmall(operations.length, bytes) ? this.express : this.bulk).run(async () => {
      this.ledger.signal.throwIfAborted();
      const files: Files = carried.map(({ path, entry = "" }) => [path, entry]);
      const contents = files.length > 0 ? await this.from.read(files) : { data: NO_DATA, private: [] };
      for (const index of contents.private) Object.assign(carried[index] ?? {}, { private: true });
      this.ledger.signal.throwIfAborted();
      this.ledger.sending(operations);
      const failures = new Map(await this.to.apply(operations, contents.data));
      this.ledger.moved(bytes);
      await this.finish(operations, failures, failed);
    });
  }

  private async sendLarge(put: Operation, failed: Set<string>): Promise<void> {
    if (this.withoutOrphans([put], failed).length === 0) return;
    const { path, entry = "" } = put;
    let unmoved = contentBytes(put);
    const moved = (bytes: number): void => {
      this.ledger.moved(Math.min(bytes, unmoved));
      unmoved -= Math.min(bytes, unmoved);
    };
    try {
      this.ledger.signal.throwIfAborted();
      const digests = await this.from.digests(path, entry);
      if (digests.private) put.private = true;
      const missing = await this.to.stage(path, entry, digests.data);
      await eachAtMost(BLOCKS_IN_FLIGHT, missing, (index) =>
        this.blocks.run(async () => {
          this.ledger.signal.throwIfAborted();
          await this.to.writeBlock(path, index, await this.from.readBlock(path, entry, index));
          moved(BLOCK_BYTES);
        }),
      );
    } catch (error) {
      if (error instanceof ChannelClosed || this.ledger.signal.aborted) throw error;
      await this.finish([put], new Map([[0, messageOf(error)]]), failed);
      return;
    } finally {
      moved(unmoved);
    }
    await this.sendBatch([put], failed);
  }

  /** Nothing is sent for a folder that could not be made. */
  private withoutOrphans(operations: Operation[], failed: Set<string>): Operation[] {
    if (failed.size === 0) return operations;
    const orphans = operations.filter(({ path }) => hasAncestorIn(failed, path));
    this.ledger.finished(orphans, new Map(orphans.map((_, index) => [index, STALE])));
    return operations.filter(({ path }) => !hasAncestorIn(failed, path));
  }

  private async finish(operations: Operation[], failures: Map<number, string>, failed: Set<string>): Promise<void> {
    const lost = operations.filter((_, index) => failures.has(index));
    for (const { path, entry } of lost) if (entry !== undefined) failed.add(path);
    this.ledger.finished(operations, failures);
    // The sender's file may have changed without an event.
    const suspects = operations.filter((operation, index) => failures.get(index) === STALE && needsContent(operation));
    if (suspects.length > 0) await this.from.recheck(suspects.map(({ path }) => path));
  }
}
