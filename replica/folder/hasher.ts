import { lstatSync, type Stats } from "node:fs";
import { messageOf } from "../../platform/errors.ts";
import { sleep } from "../../platform/time.ts";
import { digestOfBytes, type Hashed, hasExecutableBit, stampOf, trustedStamp, YOUNG_MS } from "../disk/content.ts";
import { explain, Stale } from "../disk/failure.ts";
import { isSmall, onPool, runSized, THREADS } from "../disk/pool.ts";
import { BLOCK_BYTES, blockCount, digestOf, type Entry, fileEntry, problemEntry } from "../entry.ts";
import { eachAtMost, Limiter } from "../limiter.ts";

const BATCH_FILES = 512;
const BATCH_BYTES = 16 * BLOCK_BYTES;
const BLOCKS_PER_JOB = 32;
/** Enough for the block digests of 128 GiB. */
const REMEMBERED_BYTES = 4 * 1024 * 1024;

interface Batch {
  files: string[];
  bytes: number;
  takers: ((hashed: Hashed) => void)[];
}

/** Hashes files on the pool: small ones in batches, large ones in ranges side by side. */
export class Hasher {
  private batch?: Batch;
  private readonly running = new Set<Promise<unknown>>();
  /** Keeps the pool's queue short, so that a transfer need not wait for a whole tree to be hashed. */
  private readonly slots = new Limiter(2 * THREADS);
  private readonly largeFiles = new Limiter(THREADS);
  private readonly blockDigests = new Map<string, Buffer>();
  private rememberedBytes = 0;

  constructor(private readonly modeless: boolean) {}

  add(file: string, size: number, take: (hashed: Hashed) => void): void {
    if (size > BLOCK_BYTES) {
      this.track(this.largeFiles.run(() => this.hashLarge(file)).then(take));
      return;
    }
    this.batch ??= { files: [], bytes: 0, takers: [] };
    this.batch.files.push(file);
    this.batch.takers.push(take);
    this.batch.bytes += size;
    if (this.batch.files.length >= BATCH_FILES || this.batch.bytes >= BATCH_BYTES) this.send();
  }

  /** Hashes one small file after a moment, which its writer may need to fill it. */
  addLater(file: string, take: (hashed: Hashed) => void): void {
    this.track(sleep(2 * YOUNG_MS).then(() => this.run({ files: [file], bytes: 0, takers: [take] })));
  }

  /** Starts on the files that were added. */
  send(): void {
    const { batch } = this;
    this.batch = undefined;
    if (batch)
      this.track(isSmall(batch.files.length, batch.bytes) ? this.run(batch) : this.slots.run(() => this.run(batch)));
  }

  /** Resolves when the files sent so far are done. */
  async finished(): Promise<void> {
    await Promise.all(this.running);
  }

  remembered(entry: Entry): Buffer | undefined {
    return this.blockDigests.get(digestOf(entry));
  }

  remember(digests: Buffer): string {
    const digest = digestOfBytes(digests);
    if (!this.blockDigests.delete(digest)) this.rememberedBytes += digests.length;
    for (const [oldest, { length }] of this.blockDigests) {
      if (this.rememberedBytes <= REMEMBERED_BYTES) break;
      this.blockDigests.delete(oldest);
      this.rememberedBytes -= length;
    }
    this.blockDigests.set(digest, digests);
    return digest;
  }

  async digestsOf(file: string, size: number): Promise<Buffer> {
    const blocks = blockCount(size);
    const jobs = Array.from({ length: Math.ceil(blocks / BLOCKS_PER_JOB) }, (_, job) => job);
    const parts: Uint8Array[] = [];
    await eachAtMost(THREADS, jobs, async (job) => {
      const [first, end] = [job * BLOCKS_PER_JOB, Math.min(blocks, (job + 1) * BLOCKS_PER_JOB)];
      parts[job] = (await this.slots.run(() => onPool("hashBlocks", { file, size, first, end }))).data;
    });
    return Buffer.concat(parts);
  }

  private async run({ files, bytes, takers }: Batch): Promise<void> {
    const results = await runSized("hashFiles", { files, modeless: this.modeless }, isSmall(files.length, bytes)).catch(
      (error: unknown) => files.map(() => ({ entry: problemEntry(messageOf(error)) })),
    );
    for (const [index, hashed] of results.entries()) takers[index]?.(hashed);
  }

  private async hashLarge(file: string): Promise<Hashed> {
    try {
      const stats: Stats = lstatSync(file);
      // A moment's wait makes the stamp trustworthy, which saves reading the whole file again.
      if (trustedStamp(stats, Date.now()) === undefined) await sleep(YOUNG_MS + 1);
      const readAt = Date.now();
      const unchanged = (): boolean => stampOf(lstatSync(file)) === stampOf(stats);
      if (stats.size <= BLOCK_BYTES || !unchanged()) throw new Stale();
      const digests = await this.digestsOf(file, stats.size);
      if (!unchanged()) throw new Stale();
      const entry = fileEntry(this.remember(digests), stats.size, !this.modeless && hasExecutableBit(stats));
      return { entry, stamp: trustedStamp(stats, readAt) };
    } catch (error) {
      return { entry: problemEntry(explain(error)) };
    }
  }

  private track(job: Promise<unknown>): void {
    this.running.add(job);
    void job.finally(() => this.running.delete(job));
  }
}
