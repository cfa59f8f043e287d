import type { Socket } from "node:net";
import type { Endpoint } from "comlink";

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const HEADER_BYTES = 4;

interface Message {
  id?: string;
  /** Present on a call, absent on an answer. */
  path?: unknown;
}
type Listener = (event: { data: unknown; origin: string }) => void;

/** Carries comlink's messages over a socket as length-prefixed JSON. Calls in flight fail when the socket closes. */
export function socketEndpoint(socket: Socket, peer: string): Endpoint {
  const listeners = new Set<Listener>();
  const unanswered = new Set<string | undefined>();
  const deliver = (data: unknown): void => {
    for (const listener of listeners) listener({ data, origin: "" });
  };
  const fail = (id: string | undefined, message: string): void =>
    deliver({ id, type: "HANDLER", name: "throw", value: { isError: true, value: { name: "Error", message } } });
  const closedMessage = `The ${peer} process ended before it answered. See why with: towline logs`;

  readFrames(socket, (frame) => {
    const message: Message = JSON.parse(frame.toString());
    unanswered.delete(message.id);
    deliver(message);
  });
  socket.on("error", () => socket.destroy());
  socket.on("close", () => {
    for (const id of unanswered) fail(id, closedMessage);
  });

  return {
    addEventListener: (_type: string, listener: unknown) => listeners.add(listener as Listener),
    removeEventListener: (_type: string, listener: unknown) => listeners.delete(listener as Listener),
    postMessage(message: Message): void {
      const body = JSON.stringify(message);
      const length = Buffer.byteLength(body);
      if (length > MAX_MESSAGE_BYTES)
        throw new Error(`A message for the ${peer} process is over ${MAX_MESSAGE_BYTES} bytes.`);
      if (socket.destroyed) {
        if (message.path) queueMicrotask(() => fail(message.id, closedMessage));
        return;
      }
      if (message.path) unanswered.add(message.id);
      const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
      frame.write(body, frame.writeUInt32BE(length));
      socket.write(frame);
    },
  };
}

/** A frame that is too large, or that `onFrame` cannot read, ends that one connection. */
export function readFrames(socket: Socket, onFrame: (frame: Buffer) => void): void {
  let chunks: Buffer[] = [];
  let held = 0;
  let needed = HEADER_BYTES;
  socket.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    held += chunk.length;
    if (held < needed) return;
    let rest = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    try {
      for (;;) {
        needed = HEADER_BYTES + (rest.length < HEADER_BYTES ? 0 : rest.readUInt32BE());
        if (needed > HEADER_BYTES + MAX_MESSAGE_BYTES) throw new Error("oversized frame");
        if (rest.length < needed) break;
        onFrame(rest.subarray(HEADER_BYTES, needed));
        rest = rest.subarray(needed);
      }
    } catch {
      socket.destroy();
    }
    chunks = rest.length > 0 ? [rest] : [];
    held = rest.length;
  });
}
