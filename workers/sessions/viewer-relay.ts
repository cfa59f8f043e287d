import { connect, type Socket } from "node:net";
import type { WebSocket } from "ws";
import { socketPath } from "../../ipc/address.ts";
import { readFrames } from "../../ipc/endpoint.ts";
import { messageOf } from "../../platform/errors.ts";
import {
  type Attachment,
  attachmentSchema,
  RELAY_FRAME,
  splitTrailer,
  viewerTrailer,
} from "../../protocol/session-host-contract.ts";
import {
  decodeControl,
  encodeControl,
  encodeFrame,
  FRAME,
  HEADER_BYTES,
  payloadOf,
  type TerminalControl,
} from "../../protocol/terminal.ts";
import type { HeldSession } from "./held-session.ts";
import { holderName, writeControl, writeFrame } from "./holder-protocol.ts";

/** An end that keeps to its window never gets near this. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/** Joins the viewers on one hub's socket to their holders, each by a connection of its own. */
export class ViewerRelay {
  private readonly viewers = new Map<number, { id: string; holder: Socket }>();

  constructor(
    private readonly hub: WebSocket,
    /** Gives a session that this hub may use at this moment, or throws the refusal. */
    private readonly admit: (id: string) => HeldSession,
  ) {
    hub.on("message", (data, isBinary) => isBinary && this.fromHub(data as Buffer));
    hub.once("close", () => {
      for (const { holder } of this.viewers.values()) holder.destroy();
    });
  }

  /** Cuts off the viewers that would no longer be let in. */
  review(): void {
    for (const [viewer, { id }] of this.viewers) this.admitted(viewer, id);
  }

  private fromHub(message: Buffer): void {
    const parts = splitTrailer(message);
    if (!parts) return;
    const { frame, viewer } = parts;
    const holder = this.viewers.get(viewer)?.holder;
    if (frame[0] === RELAY_FRAME.attach) {
      if (!holder) this.attach(viewer, frame.toString("hex", 1, HEADER_BYTES), payloadOf(frame));
    } else if (frame[0] === RELAY_FRAME.detach) holder?.end();
    else if (holder && holder.writableLength > MAX_BUFFERED_BYTES) holder.destroy();
    else if (holder?.writable) writeFrame(holder, frame);
  }

  private attach(viewer: number, id: string, payload: Buffer): void {
    const attachment = attachmentSchema.safeParse(decodeControl(payload)).data;
    const session = this.admitted(viewer, id);
    if (!session) return;
    const { ending } = session.record;
    const noTerminal = `An ACP session has no terminal. Follow it with: towline session log --follow ${id}`;
    if (session.record.acp) this.dismiss(viewer, id, { op: "closed", reason: noTerminal, retry: false });
    else if (attachment && session.hasScreen) this.join(viewer, id, attachment);
    else if (ending) this.dismiss(viewer, id, { op: "ended", ...ending });
    else this.dismiss(viewer, id, { op: "closed", reason: "The session is starting.", retry: true });
  }

  private join(viewer: number, id: string, attachment: Attachment): void {
    const holder = connect(socketPath(holderName(id)));
    const trailer = viewerTrailer(viewer);
    this.viewers.set(viewer, { id, holder });
    holder.on("error", () => holder.destroy());
    holder.once("close", () => this.viewers.has(viewer) && this.dismiss(viewer, id));
    readFrames(holder, (frame) => {
      if (this.hub.bufferedAmount > MAX_BUFFERED_BYTES) holder.destroy();
      else if (!holder.destroyed) this.hub.send(Buffer.concat([frame, trailer]));
    });
    writeControl(holder, id, attachment);
  }

  private admitted(viewer: number, id: string): HeldSession | undefined {
    try {
      return this.admit(id);
    } catch (error) {
      this.dismiss(viewer, id, { op: "closed", reason: messageOf(error), retry: false });
      return undefined;
    }
  }

  private dismiss(viewer: number, id: string, lastWord?: TerminalControl): void {
    const send = (type: number, payload: Uint8Array): void =>
      this.hub.send(Buffer.concat([encodeFrame(type, id, payload), viewerTrailer(viewer)]));
    this.viewers.get(viewer)?.holder.destroy();
    this.viewers.delete(viewer);
    if (lastWord) send(FRAME.control, encodeControl(lastWord));
    send(RELAY_FRAME.detach, new Uint8Array());
  }
}
