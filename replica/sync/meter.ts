import type { Operation } from "../../protocol/replica.ts";
import type { Progress } from "../../protocol/sync-files.ts";
import { isLeaf } from "../entry.ts";
import { contentBytes } from "../operation.ts";

const countFiles = (operations: Operation[]): number =>
  operations.reduce((count, { entry, old }) => count + (isLeaf(entry ?? old) ? 1 : 0), 0);

/** The progress of one spell of transfers. */
export class Meter {
  private readonly started = performance.now();
  private readonly counts = { files: 0, totalFiles: 0, bytes: 0, totalBytes: 0 };

  planned(operations: Operation[]): void {
    this.counts.totalFiles += countFiles(operations);
    for (const operation of operations) this.counts.totalBytes += contentBytes(operation);
  }

  moved(bytes: number): void {
    this.counts.bytes += bytes;
  }

  finished(operations: Operation[]): void {
    this.counts.files += countFiles(operations);
  }

  read(): Progress {
    const { files, totalFiles, bytes, totalBytes } = this.counts;
    const seconds = (performance.now() - this.started) / 1000;
    // Making a file takes about as long as moving this many bytes.
    const fileCost = 16 * 1024;
    const done = (bytes + files * fileCost) / (totalBytes + totalFiles * fileCost);
    const secondsLeft = done > 0 ? Math.ceil((seconds * (1 - done)) / done) : undefined;
    return { ...this.counts, bytesPerSecond: Math.round(bytes / seconds), secondsLeft };
  }
}
