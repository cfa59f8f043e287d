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
