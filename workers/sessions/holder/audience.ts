import type { Socket } from "node:net";
import type { Attachment } from "../../../protocol/session-host-contract.ts";
import {
  acknowledger,
  clampSize,
  decodeControl,
  decodeCount,
  FRAME,
  type Presence,
  payloadOf,
  type Size,
  type TerminalControl,
  type ViewerControl,
} from "../../../protocol/terminal.ts";
import { frameWriter } from "../holder-protocol.ts";
import { Feed, type FeedSource } from "./feed.ts";

export interface Stage {
  id: string;
  screen: FeedSource;
  /** False when the program has too much input waiting. */
  type(bytes: Uint8Array, options: { byHand: boolean; written(): void }): boolean;
  resize(size: Size): void;
  changed(): void;
}

interface Viewer extends Attachment {
  socket: Socket;
  feed: Feed;
  acknowledge(count: number): void;
  room?: Size;
  /** It took a size that nobody had set, so the session keeps that size when it leaves. */
  fitted?: boolean;
}

/** Counted apart for those who can type and those who cannot, so that a shared link never keeps the owner out. */
const MAX_VIEWERS = 64;
const REMEMBERED_KEYS = 1024;
const FOCUS_REPORTS = ["\x1b[I", "\x1b[O"];

/** A session's viewers: what each is sent, and whose size the terminal has. */
export class Audience {
  private readonly viewers = new Set<Viewer>();
  /** Those who have taken control, the latest last. */
  private controllers: Viewer[] = [];
  private readonly received = new Map<string, number>();
  private ownSize: Size;
  private lastWord?: TerminalControl;

  constructor(private readonly stage: Stage) {
    this.ownSize = stage.screen.size;
  }

  get presence(): Presence[] {
    const controller = this.controllers.at(-1);
    return [...this.viewers].map((viewer) => ({
      name: viewer.name,
      canType: viewer.canType,
      inControl: viewer === controller,
    }));
  }

  /** Takes a viewer in, and gives what reads its frames. */
  join(socket: Socket, attachment: Attachment): (frame: Buffer) => void {
    const send = frameWriter(socket, this.stage.id);
    const viewer: Viewer = {
      ...attachment,
      socket,
      acknowledge: acknowledger((count) => send(FRAME.ack, count)),
      feed: new Feed(this.stage.screen, send),
    };
    const { key, canType, feed } = viewer;
    for (const earlier of this.viewers) if (earlier.key === key) this.leave(earlier);
    if ([...this.viewers].filter((other) => other.canType === canType).length >= MAX_VIEWERS) {
      this.dismiss(viewer, { op: "closed", reason: `This session has ${MAX_VIEWERS} viewers already.`, retry: true });
      return () => {};
    }
    feed.tell({ op: "attached", canType, received: this.received.get(key) });
    if (canType) this.count(key, 0);
    feed.start();
    if (this.lastWord) this.dismiss(viewer, this.lastWord);
    else {
      this.viewers.add(viewer);
      socket.once("close", () => this.leave(viewer));
      this.announce();
    }
    return (frame) => this.viewers.has(viewer) && this.hear(viewer, frame.readUInt8(), payloadOf(frame));
  }

  show(bytes: Uint8Array): void {
    for (const { feed } of this.viewers) feed.push(bytes);
  }

  /** Shows everyone the last screen and says why it is the last, now and to whoever comes later. */
  end(lastWord: TerminalControl): void {
    this.lastWord = lastWord;
    for (const viewer of this.viewers) this.dismiss(viewer, lastWord);
    this.viewers.clear();
    this.controllers = [];
  }

  private dismiss({ feed, socket }: Viewer, lastWord: TerminalControl): void {
    feed.finish();
    feed.tell(lastWord);
    socket.end();
  }

  private leave(viewer: Viewer): void {
    if (!this.viewers.delete(viewer)) return;
    viewer.feed.close();
    viewer.socket.destroy();
    this.controllers = this.controllers.filter((other) => other !== viewer);
    this.applySize();
    this.announce();
  }

  private hear(viewer: Viewer, type: number, payload: Buffer): void {
    if (type === FRAME.ack) viewer.feed.acknowledge(decodeCount(payload));
    else if (!viewer.canType) return;
    else if (type === FRAME.input) this.typed(viewer, payload);
    else if (type === FRAME.control) this.sized(viewer, decodeControl(payload));
  }

  private typed(viewer: Viewer, bytes: Buffer): void {
    const byHand = !(bytes.length === 3 && FOCUS_REPORTS.includes(bytes.toString()));
    if (byHand) this.giveControl(viewer);
    viewer.feed.typed();
    const written = (): void => viewer.acknowledge(bytes.length);
    if (this.stage.type(bytes, { byHand, written })) this.count(viewer.key, bytes.length);
    else this.leave(viewer);
  }

  private sized(viewer: Viewer, message: ViewerControl | undefined): void {
    const room = message?.op === "size" ? clampSize(message) : undefined;
    if (!room) return;
    viewer.room = room;
    if (message?.take === "if-free" && this.controllers.every((other) => other === viewer)) viewer.fitted = true;
    if (message?.take === "now" || (viewer.fitted && this.controllers.length === 0)) this.giveControl(viewer);
    this.applySize();
  }

  private giveControl(viewer: Viewer): void {
    if (!viewer.room || this.controllers.at(-1) === viewer) return;
    this.controllers = [...this.controllers.filter((other) => other !== viewer), viewer];
    this.applySize();
    this.announce();
  }

  private applySize(): void {
    const controller = this.controllers.at(-1);
    const wanted = controller?.room ?? this.ownSize;
    if (controller?.fitted) this.ownSize = wanted;
    const { cols, rows } = this.stage.screen.size;
    if (wanted.cols === cols && wanted.rows === rows) return;
    this.stage.resize(wanted);
    for (const { feed } of this.viewers) feed.resized();
  }

  private announce(): void {
    const { presence: viewers } = this;
    for (const [you, { feed }] of [...this.viewers].entries()) feed.tell({ op: "presence", viewers, you });
    this.stage.changed();
  }

  private count(key: string, bytes: number): void {
    const total = (this.received.get(key) ?? 0) + bytes;
    this.received.delete(key);
    this.received.set(key, total);
    for (const oldest of this.received.keys()) {
      if (this.received.size <= REMEMBERED_KEYS) break;
      this.received.delete(oldest);
    }
  }
}
