// Mutagen's streams: a few bytes of greeting, and then messages, each after its length.
import type { Readable, Writable } from "node:stream";
import { readVarint, varint } from "./protobuf.ts";

/** Mutagen's own limit. */
const MAX_MESSAGE_BYTES = 100 * 1024 * 1024;

/** Gives what is to pass in a message's place, or nothing to leave it as it is. */
export type Edit = (message: Buffer) => Buffer | Promise<Buffer> | "drop" | undefined;

export const framed = (message: Buffer): Buffer => Buffer.concat([varint(message.length), message]);

export class Reader {
  private readonly chunks: AsyncIterator<Buffer>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(stream: Readable) {
    this.chunks = stream[Symbol.asyncIterator]();
  }

  async take(count: number): Promise<Buffer> {
    const parts = [this.unread];
    for (let size = this.unread.length; size < count; ) {
      const { done, value } = await this.chunks.next();
      if (done) throw new Error("Mutagen's agent or daemon ended before it had started");
      parts.push(value);
      size += value.length;
    }
    const bytes = Buffer.concat(parts);
    this.unread = bytes.subarray(count);
    return bytes.subarray(0, count);
  }

  async *rest(): AsyncIterable<Buffer> {
    if (this.unread.length > 0) yield this.unread;
    yield* { [Symbol.asyncIterator]: () => this.chunks };
  }
}

/** Passes on whole messages, each after its length, however the chunks cut them. */
export async function* edited(chunks: AsyncIterable<Buffer>, edit: Edit): AsyncIterable<Buffer> {
  let pending: Buffer[] = [];
  let missing = 1;
  for await (const chunk of chunks) {
    pending.push(chunk);
    missing -= chunk.length;
    if (missing > 0) continue;
    const bytes = pending.length === 1 ? chunk : Buffer.concat(pending);
    let [passed, at] = [0, 0];
    for (;;) {
      const head = readVarint(bytes, at);
      const end = head ? head[1] + sizeOf(head[0]) : bytes.length + 1;
      missing = end - bytes.length;
      if (!head || missing > 0) break;
      const replacement = edit(bytes.subarray(head[1], end));
      if (replacement) {
        // An edit may wait for the effect of the messages before it. Its failure is met after they have passed.
        void Promise.resolve(replacement).catch(() => {});
        if (at > passed) yield bytes.subarray(passed, at);
        const message = await replacement;
        if (message !== "drop") yield framed(message);
        passed = end;
      }
      at = end;
    }
    if (at > passed) yield bytes.subarray(passed, at);
    pending = at < bytes.length ? [bytes.subarray(at)] : [];
  }
}

export function sizeOf(length: number): number {
  if (length > MAX_MESSAGE_BYTES) throw new Error(`a message of Mutagen's is over ${MAX_MESSAGE_BYTES} bytes`);
  return length;
}

export async function pump(chunks: AsyncIterable<Buffer>, to: Writable): Promise<void> {
  for await (const chunk of chunks) {
    await new Promise<void>((resolve, reject) => {
      if (to.write(chunk, (error) => (error ? reject(error) : resolve()))) resolve();
    });
  }
}
