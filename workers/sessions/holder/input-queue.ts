interface Waiting {
  bytes: Uint8Array;
  /** How long after what went before it this may be written. */
  gapMs: number;
  written?(): void;
}

const MAX_QUEUED_BYTES = 32 * 1024 * 1024;
const MAX_WAITING_ANSWERS = 4096;
const MAX_RETRY_MS = 32;

/** Input for a program that may not be reading. Node cannot wait for a terminal to have room, so this backs off. */
export class InputQueue {
  private readonly waiting: Waiting[] = [];
  private queued = 0;
  private retryMs = 0;
  private paused = false;

  constructor(private readonly write: (bytes: Uint8Array) => number) {}

  /** False when too much is waiting already. */
  push(bytes: Uint8Array, { gapMs = 0, written }: Partial<Omit<Waiting, "bytes">> = {}): boolean {
    if (this.queued + bytes.length > MAX_QUEUED_BYTES) return false;
    this.queued += bytes.length;
    this.waiting.push({ bytes, gapMs, written });
    if (!this.paused) this.drain();
    return true;
  }

  /** A program that asks and asks without reading goes unanswered. */
  answer(text: string): void {
    if (this.waiting.length < MAX_WAITING_ANSWERS) this.push(Buffer.from(text));
  }

  clear(): void {
    this.waiting.length = 0;
    this.queued = 0;
  }

  private drain(): void {
    const waitMs = this.writeWaiting();
    this.paused = waitMs !== undefined;
    if (waitMs === undefined) return;
    if (waitMs < 1) setImmediate(() => this.drain());
    else setTimeout(() => this.drain(), waitMs);
  }

  /** Gives how long to wait before the rest, when there is any. */
  private writeWaiting(): number | undefined {
    for (let next = this.waiting[0]; next; next = this.waiting[0]) {
      const { gapMs } = next;
      next.gapMs = 0;
      if (gapMs > 0) return gapMs;
      const taken = this.write(next.bytes);
      this.queued -= taken;
      next.bytes = next.bytes.subarray(taken);
      this.retryMs = taken > 0 ? 0 : Math.min(MAX_RETRY_MS, 2 * this.retryMs + 0.125);
      if (next.bytes.length > 0) return this.retryMs;
      this.waiting.shift();
      next.written?.();
    }
    return undefined;
  }
}
