// Reading files: their stamps, digests and bytes. Everything here blocks, so all but small jobs run on the pool.
import { hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { codeOf } from "../../platform/errors.ts";
import type { Contents, Files } from "../../protocol/replica.ts";
import { BLOCK_BYTES, blockCount, type Entry, fileEntry, problemEntry, sizeOf } from "../entry.ts";
import { explain, Stale } from "./failure.ts";
import { Parents } from "./parents.ts";

export const DIGEST_BYTES = 32;
/** Longer than a tick of the clock that stamps files: a write in the same tick as a read can leave the stamp as it was. */
export const YOUNG_MS = 20;
const YOUNG_ON_COARSE_DISK_MS = 2100;
/** Never follow a link, and never wait on a pipe that has taken a file's place. */
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

const numbers = new Float64Array(4);
const words = new Uint32Array(numbers.buffer);

/** A file's size, mtime, ctime and inode, mixed into 53 bits. While it stays the same, so does the content. */
export function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): number {
  numbers[0] = size;
  numbers[1] = mtimeMs;
  numbers[2] = ctimeMs;
  numbers[3] = ino;
  let [high, low] = [0x9e3779b9, 0x85ebca6b];
  for (const word of words) {
    high = Math.imul(high ^ word, 0xcc9e2d51);
    high ^= high >>> 15;
    low = Math.imul(low ^ word, 0x1b873593) + high;
    low ^= low >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The stamp of a file whose reading began at `readAt`, unless it was too young then to be relied on. */
export function trustedStamp(stats: Stats, readAt: number): number | undefined {
  const young = stats.mtimeMs % 10 === 0 && stats.ctimeMs % 10 === 0 ? YOUNG_ON_COARSE_DISK_MS : YOUNG_MS;
  return Math.abs(readAt - stats.ctimeMs) < young ? undefined : stampOf(stats);
}

export const digestOfBytes = (bytes: Uint8Array): string => hash("sha256", bytes, "base64url");
export const digestOfBlock = (bytes: Uint8Array): Buffer => hash("sha256", bytes, "buffer");
export const hasExecutableBit = ({ mode }: Stats): boolean => (mode & 0o100) !== 0;
export const isPrivate = ({ mode }: Stats): boolean => (mode & 0o077) === 0;

/** Leaving the access time alone saves a write to the disk's journal for each file. Only a file's owner may. */
let keepAccessTime = constants.O_NOATIME ?? 0;

function openToRead(file: string): number {
  try {
    return openSync(file, READ_FLAGS | keepAccessTime);
  } catch (error) {
    if (codeOf(error) !== "EPERM" || keepAccessTime === 0) throw error;
    keepAccessTime = 0;
    return openSync(file, READ_FLAGS);
  }
}

export function withFile<T>(file: string, use: (fd: number, stats: Stats) => T): T {
  const fd = openToRead(file);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new Stale();
    return use(fd, stats);
  } finally {
    closeSync(fd);
  }
}

function fill<Bytes extends Uint8Array>(fd: number, target: Bytes, position: number): Bytes {
  for (let done = 0; done < target.length; ) {
    const read = readSync(fd, target, done, target.length - done, position + done);
    if (read === 0) throw new Stale();
    done += read;
  }
  return target;
}

let scratch: Buffer | undefined;

function blockAt(fd: number, size: number, index: number): Buffer {
  scratch ??= Buffer.allocUnsafeSlow(BLOCK_BYTES);
  return fill(fd, scratch.subarray(0, Math.min(BLOCK_BYTES, size - index * BLOCK_BYTES)), index * BLOCK_BYTES);
}

function digestsOfRange(fd: number, size: number, first: number, end: number): Buffer {
  const digests = Buffer.alloc((end - first) * DIGEST_BYTES);
  for (let index = first; index < end; index++) {
    digests.set(digestOfBlock(blockAt(fd, size, index)), (index - first) * DIGEST_BYTES);
  }
  return digests;
}

/** Whether a file starts with all that a shorter one holds. */
export function startsWith(file: string, shorter: string): boolean {
  return withFile(shorter, (start, { size }) =>
    withFile(file, (whole, stats) => {
      if (stats.size <= size) return false;
      const other = Buffer.allocUnsafeSlow(Math.min(size, BLOCK_BYTES));
      for (let index = 0; index < blockCount(size); index++) {
        const block = blockAt(start, size, index);
        if (!block.equals(fill(whole, other.subarray(0, block.length), index * BLOCK_BYTES))) return false;
      }
      return true;
    }),
  );
}

export interface Hashed {
  entry: Entry;
  stamp?: number;
}

/** A file of more than one block is named by the digest of its blocks' digests. */
export function hashFile(file: string, modeless: boolean): Hashed {
  const readAt = Date.now();
  return withFile(file, (fd, stats) => {
    const { size } = stats;
    const bytes = size > BLOCK_BYTES ? digestsOfRange(fd, size, 0, blockCount(size)) : blockAt(fd, size, 0);
    if (stampOf(fstatSync(fd)) !== stampOf(stats)) throw new Stale();
    const entry = fileEntry(digestOfBytes(bytes), size, !modeless && hasExecutableBit(stats));
    return { entry, stamp: trustedStamp(stats, readAt) };
  });
}

export function hashFiles({ files, modeless }: { files: string[]; modeless: boolean }): Hashed[] {
  return files.map((file) => {
    try {
      return hashFile(file, modeless);
    } catch (error) {
      return { entry: problemEntry(explain(error)) };
    }
  });
}

export function hashBlocks(job: { file: string; size: number; first: number; end: number }): { data: Uint8Array } {
  return { data: withFile(job.file, (fd) => digestsOfRange(fd, job.size, job.first, job.end)) };
}

/** A file that cannot be read leaves zeros, which its receiver finds not to match the digest. */
export function readFiles({ root, files }: { root: string; files: Files }): Contents {
  const data = Buffer.allocUnsafeSlow(files.reduce((sum, [, entry]) => sum + sizeOf(entry), 0));
  const parents = new Parents(root);
  const secret: number[] = [];
  let offset = 0;
  for (const [index, [path, entry]] of files.entries()) {
    const part = data.subarray(offset, offset + sizeOf(entry));
    offset += part.length;
    try {
      withFile(parents.resolve(path), (fd, stats) => {
        fill(fd, part, 0);
        if (isPrivate(stats)) secret.push(index);
      });
    } catch {
      part.fill(0);
    }
  }
  return { data, private: secret };
}

export function readBlock(job: { root: string; path: string; size: number; index: number }): { data: Uint8Array } {
  const position = job.index * BLOCK_BYTES;
  if (position >= job.size) throw new Stale();
  const data = Buffer.allocUnsafeSlow(Math.min(BLOCK_BYTES, job.size - position));
  return { data: withFile(new Parents(job.root).resolve(job.path), (fd) => fill(fd, data, position)) };
}
