import type { WebSocket } from "ws";
import { textChannel } from "../../../link/text-channel.ts";
import { rpcClient } from "../../../protocol/rpc-client.ts";
import {
  type Attachment,
  type HostReport,
  RELAY_FRAME,
  type SessionHostClient,
  type sessionHostContract,
  splitTrailer,
  viewerTrailer,
} from "../../../protocol/session-host-contract.ts";
import { encodeControl, encodeFrame, FRAME, HEADER_BYTES, type TerminalControl } from "../../../protocol/terminal.ts";

/** An end that keeps to its window never gets near this. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/** The socket of one machine's sessions worker. Pacing is between the holder and each viewer; this only relays. */
export class HostConnection {
  readonly api: SessionHostClient;
  report?: HostReport;
  private readonly viewers = new Map<number, { socket: WebSocket; id: string }>();
  private lastViewer = 0;

  constructor(
    readonly machine: string,
    readonly socket: WebSocket,
  ) {
    this.api = rpcClient<typeof sessionHostContract>(textChannel(socket));
    socket.on("message", (data, isBinary) => isBinary && this.toViewer(data as Buffer));
    socket.once("close", () => this.dismissAll(`The machine "${machine}" is offline.`));
  }

  /** Joins a viewer's socket to a session. A viewer that may not type is heard only when it acknowledges. */
  attach(socket: WebSocket, id: string, attachment: Attachment): void {
    const viewer = ++this.lastViewer;
    const trailer = viewerTrailer(viewer);
    const send = (frame: Uint8Array): void => this.socket.send(Buffer.concat([frame, trailer]));
    const allowed: number[] = attachment.canType ? [FRAME.ack, FRAME.input, FRAME.control] : [FRAME.ack];
    this.viewers.set(viewer, { socket, id });
    send(encodeFrame(RELAY_FRAME.attach, id, encodeControl(attachment)));
    socket.on("message", (frame: Buffer, isBinary) => {
      if (this.socket.bufferedAmount > MAX_BUFFERED_BYTES) socket.terminate();
      else if (isBinary && frame.length >= HEADER_BYTES && allowed.includes(frame.readUInt8())) send(frame);
    });
    socket.once("close", () => {
      if (this.viewers.delete(viewer)) send(encodeFrame(RELAY_FRAME.detach, id, new Uint8Array()));
    });
  }

  private dismissAll(reason: string): void {
    for (const { socket, id } of this.viewers.values()) dismiss(socket, id, { op: "closed", reason, retry: true });
    this.viewers.clear();
  }

  private toViewer(message: Buffer): void {
    const parts = splitTrailer(message);
    const socket = parts && this.viewers.get(parts.viewer)?.socket;
    if (!socket) return;
    if (parts.frame[0] === RELAY_FRAME.detach) {
      this.viewers.delete(parts.viewer);
      socket.close();
    } else if (socket.bufferedAmount > MAX_BUFFERED_BYTES) socket.terminate();
    else socket.send(parts.frame);
  }
}

export function tell(socket: WebSocket, id: string, message: TerminalControl): void {
  socket.send(encodeFrame(FRAME.control, id, encodeControl(message)));
}

/** Gives a viewer a last word. */
export function dismiss(socket: WebSocket, id: string, message: TerminalControl): void {
  tell(socket, id, message);
  socket.close();
}
