import { statfsSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../platform/secrets.ts";
import { DIGEST_BYTES, digestOfBlock } from "../disk/content.ts";
import { Stale } from "../disk/failure.ts";
import { PARTIAL_PREFIX } from "../disk/partial.ts";
import { onPool } from "../disk/pool.ts";
import { discard, type Place } from "../disk/staging.ts";
import { BLOCK_BYTES, blockCount, digestOf, type Entry, sizeOf } from "../entry.ts";
import { STALE } from "../operation.ts";
import type { FolderIndex } from "./folder-index.ts";
import type { Hasher } from "./hasher.ts";
import { openStaging } from "./root.ts";

interface Transfer {
  entry: Entry;
  partial: string;
  digests: Buffer;
  missing: Set<number>;
}

const digestAt = (digests: Buffer, index: number): Buffer =>
  digests.subarray(index * DIGEST_BYTES, (index + 1) * DIGEST_BYTES);

let zeros: Buffer | undefined;

/** The large files that a replica is receiving. */
export class Incoming {
  private readonly transfers = new Map<string, Transfer>();

  constructor(
    private readonly place: Place,
    private readonly index: FolderIndex,
    private readonly hasher: Hasher,
  ) {}

  async stage(path: string, entry: Entry, sent: Uint8Array): Promise<number[]> {
    const size = sizeOf(entry);
    const digests = Buffer.from(sent);
    if (digests.length !== blockCount(size) * DIGEST_BYTES || this.hasher.remember(digests) !== digestOf(entry)) {
      throw new Stale();
    }
    this.transfers.delete(path);
    openStaging(this.place);
    const partial = join(this.place.staging, PARTIAL_PREFIX + sha256(path));
    const old = this.index.get(path) ?? "";
    const basis = sizeOf(old) > BLOCK_BYTES ? { basis: path, basisStamp: this.index.stamp(path) } : {};
    return this.orDiscard(partial, async () => {
      const holds = await onPool("startPartial", { root: this.place.root, partial, size, ...basis });
      zeros ??= digestOfBlock(Buffer.alloc(BLOCK_BYTES));
      let held = holds === "basis" ? this.hasher.remembered(old) : undefined;
      if (holds !== "zeros") held ??= await this.hasher.digestsOf(partial, size);
      const blocks = Array.from({ length: blockCount(size) }, (_, index) => index);
      const missing = blocks.filter(
        (index) => !(held ? digestAt(held, index) : zeros)?.equals(digestAt(digests, index)),
      );
      const { bavail, bsize, blocks: capacity } = statfsSync(this.place.staging);
      if (holds === "zeros" && capacity > 0 && (missing.length - 1) * BLOCK_BYTES > bavail * bsize) {
        throw new Error("The disk is too full for it. Free some space, and it will sync.");
      }
      this.transfers.set(path, { entry, partial, digests, missing: new Set(missing) });
      return missing;
    });
  }

  async writeBlock(path: string, index: number, data: Uint8Array): Promise<void> {
    const transfer = this.transfers.get(path);
    if (!transfer?.missing.has(index)) throw new Stale();
    const { partial, digests, missing } = transfer;
    const digest = new Uint8Array(digestAt(digests, index));
    await this.orDiscard(partial, () => onPool("writeBlock", { partial, index, digest, data }));
    missing.delete(index);
  }

  /** Hands over the file that holds `entry`, if every block of it has come. */
  take(path: string, entry: Entry | undefined): string | undefined {
    const transfer = this.transfers.get(path);
    this.transfers.delete(path);
    return transfer && transfer.entry === entry && transfer.missing.size === 0 ? transfer.partial : undefined;
  }

  /** A file that the disk would not take must not keep the room that others need. */
  private async orDiscard<T>(partial: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof Error && error.message !== STALE) discard(partial);
      throw error;
    }
  }
}
