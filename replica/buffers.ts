import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MessageChannel, type MessagePort } from "node:worker_threads";

/** The memory behind a value's `data`, if nothing else shares it: it can then change threads without a copy. */
export function movableData(value: unknown): ArrayBuffer[] {
  const data = typeof value === "object" && value !== null && "data" in value ? value.data : undefined;
  if (!(data instanceof Uint8Array) || !(data.buffer instanceof ArrayBuffer)) return [];
  return data.length > 64 * 1024 && data.length === data.buffer.byteLength ? [data.buffer] : [];
}

let sink: MessagePort | undefined;

/**
 * Frees a value's `data` at once, by moving it to a closed port. Left to the collector, every batch would touch
 * fresh pages and every few would cost a full collection.
 */
export function releaseData(value: unknown): void {
  const movable = movableData(value);
  if (movable.length === 0) return;
  if (!sink) {
    sink = new MessageChannel().port1;
    sink.close();
  }
  sink.postMessage(null, movable);
}

const SWEEP_EVERY_BYTES = 2 * 1024 * 1024;

let unswept = 0;
let collect: ((options: { type: "minor" }) => void) | undefined;

/**
 * Frees the pieces in which a socket read these bytes, every few megabytes. V8 would let tens of megabytes pile up,
 * and malloc keeps the room that they took for good.
 */
export function sweepAfterReceiving(bytes: number): void {
  unswept += bytes;
  if (unswept < SWEEP_EVERY_BYTES) return;
  unswept = 0;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("globalThis.gc");
    // Under other flags than its own, a new thread could not use Node's code cache.
    setFlagsFromString("--no-expose-gc");
  }
  // Until its listeners return, the socket holds the last message's pieces, and what survives grows old.
  queueMicrotask(() => collect?.({ type: "minor" }));
}
