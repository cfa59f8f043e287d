// One TCP connection on one WebSocket. Binary messages carry its bytes. A WebSocket cannot close half-way, so text
// messages say the rest: `end` (no more bytes follow), `ended` (your `end` has been read) and `abort`.
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";

export const BYTE_STREAM_OPTIONS = { maxPayload: 4 * 1024 * 1024, perMessageDeflate: false } as const;

/** What one direction may hold in this process before its source is paused. */
const BUFFERED_BYTES = 1024 * 1024;
const BINARY = { binary: true };

/** Joins the two until both directions have ended or either side fails. The stream must allow half-open. */
export function carryStream(socket: WebSocket, stream: Duplex): void {
  let peerEnded = false;
  let ownEndRead = false;
  let ownEnded = false;

  // Closing any sooner would start the WebSocket's close timer while a slow reader still has bytes to take.
  const closeWhenDone = (): void => {
    if (peerEnded && ownEndRead) socket.close();
  };
  const sent = (): void => {
    if (stream.isPaused() && socket.bufferedAmount < BUFFERED_BYTES) stream.resume();
  };
  const closed = (): void => {
    if (peerEnded && ownEnded) return;
    socket.send("abort");
    socket.resume();
  };

  stream.on("data", (chunk: Buffer) => {
    socket.send(chunk, BINARY, sent);
    if (socket.bufferedAmount >= BUFFERED_BYTES) stream.pause();
  });
  stream.on("end", () => {
    ownEnded = true;
    socket.send("end");
  });
  stream.on("drain", () => socket.resume());
  stream.on("error", () => stream.destroy());
  stream.on("close", closed);

  socket.on("message", (data: Buffer, isBinary) => {
    if (isBinary) {
      if (!stream.writable) return;
      stream.write(data);
      if (stream.writableLength >= BUFFERED_BYTES) socket.pause();
      return;
    }
    const word = data.toString();
    if (word === "end" && !peerEnded) {
      peerEnded = true;
      stream.end();
      // A stream that has ended never drains, and nothing more is coming for it.
      socket.resume();
      socket.send("ended");
      closeWhenDone();
    } else if (word === "ended") {
      ownEndRead = true;
      closeWhenDone();
    } else if (word === "abort") socket.terminate();
  });
  socket.on("close", () => {
    if (!peerEnded || !ownEnded) abortStream(stream);
  });

  if (stream.destroyed) closed();
  else if (socket.readyState !== socket.OPEN) abortStream(stream);
  else stream.resume();
}

/** A TCP peer gets a reset, so that it cannot take a cut stream for a whole one. */
export function abortStream(stream: Duplex): void {
  const tcp = stream as Partial<Socket>;
  // A socket cannot be reset while its own end is under way.
  if (tcp.remoteFamily && !stream.destroyed && (!stream.writableEnded || stream.writableFinished))
    tcp.resetAndDestroy?.();
  else stream.destroy();
}
