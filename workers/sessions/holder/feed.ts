import { encodeControl, FRAME, type Size, type TerminalControl } from "../../../protocol/terminal.ts";

export interface FeedSource {
  size: Size;
  paint(scrollback: boolean): Uint8Array;
}

interface Unacknowledged {
  /** The count of bytes sent, up to the end of this frame. */
  end: number;
  at: number;
  /** The bytes in flight once it had been sent. */
  load: number;
}

const WINDOW = { least: 4 * 1024, first: 16 * 1024, most: 1024 * 1024 };
const MAX_FRAME_BYTES = 256 * 1024;
/** The window holds what the viewer takes in this long, beyond its round trip. */
const QUEUE_MS = 50;
/** Output that has waited this long, beyond two round trips, is skipped, unless a repaint would cost as much. */
const MAX_LAG_MS = 100;
const NEVER_SKIPPED_BYTES = 4 * 1024;
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;
/** The pace of repaints in a flood, but for a moment after a key, whose effect is shown at once. */
const REPAINT_GAP_MS = 40;
const AFTER_KEY_MS = 50;
/** The scrollback that a skip left a hole in is sent again once the viewer has kept up for this long. */
const MEND_AFTER_MS = 1000;

/** One viewer's output, at that viewer's pace. It never holds the program or another viewer up. */
export class Feed {
  private window = WINDOW.first;
  private roundTripMs = Number.POSITIVE_INFINITY;
  private sent = 0;
  private acknowledged = 0;
  private readonly unacknowledged: Unacknowledged[] = [];
  private backlog: { bytes: Uint8Array; at: number }[] = [];
  private backlogBytes = 0;
  /** Whether output has been skipped since the last repaint. */
  private behind = false;
  /** Whether output comes faster than the viewer takes it. It then gets repaints alone, and nothing stale queues. */
  private flooded = false;
  private skipped = { bytes: 0, since: 0 };
  private nextRepaint?: NodeJS.Timeout;
  private hurryUntil = 0;
  /** Where the last repaint with scrollback ends, and when it arrived. Time spent behind one is not lag. */
  private fullRepaint = { end: 0, arrived: 0 };
  /** Set while the viewer's scrollback has a hole. */
  private mending?: NodeJS.Timeout;

  constructor(
    private readonly source: FeedSource,
    private readonly send: (type: number, payload: Uint8Array) => void,
  ) {}

  start(): void {
    // An empty frame measures the round trip before anything can queue ahead of it.
    this.transmit(FRAME.output, new Uint8Array());
    this.repaint(true);
  }

  push(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    this.backlog.push({ bytes, at: performance.now() });
    this.backlogBytes += bytes.length;
    if (this.behind || this.flooded) this.skip();
    this.pump();
  }

  typed(): void {
    this.hurryUntil = performance.now() + AFTER_KEY_MS;
  }

  acknowledge(count: number): void {
    const now = performance.now();
    const before = this.acknowledged;
    this.acknowledged = Math.min(this.sent, before + count);
    if (before < this.fullRepaint.end) this.fullRepaint.arrived = now;
    const pending = this.unacknowledged.findIndex(({ end }) => end > this.acknowledged);
    const newest = this.unacknowledged.splice(0, pending < 0 ? this.unacknowledged.length : pending).at(-1);
    if (newest) this.adapt(newest.load, now - newest.at);
    this.pump();
  }

  /** Output that still waits was laid out for the old size. */
  resized(): void {
    if (this.backlogBytes > 0) this.skip();
    else if (!this.behind) this.tell({ op: "size", ...this.source.size });
    this.pump();
  }

  /** Sends all that is needed to show the last screen, whatever the window. */
  finish(): void {
    if (this.mending || this.backlogBytes > WINDOW.most) this.repaint(true);
    for (const { bytes } of this.backlog) this.transmit(FRAME.output, bytes);
    this.close();
  }

  close(): void {
    clearTimeout(this.mending);
    clearTimeout(this.nextRepaint);
    this.dropBacklog();
  }

  tell(message: TerminalControl): void {
    this.send(FRAME.control, encodeControl(message));
  }

  private get inFlight(): number {
    return this.sent - this.acknowledged;
  }

  /** `load` bytes took `elapsedMs` to arrive. */
  private adapt(load: number, elapsedMs: number): void {
    this.roundTripMs = Math.min(this.roundTripMs, elapsedMs);
    const fits = (load * (this.roundTripMs + QUEUE_MS)) / Math.max(elapsedMs, 0.01);
    if (fits >= load) this.window = Math.max(this.window, Math.min(fits, 4 * load, WINDOW.most));
    else if (load >= WINDOW.least) this.window = Math.max(Math.min(this.window, fits), WINDOW.least);
  }

  private pump(): void {
    if (this.isLagging()) this.skip();
    if (this.behind && this.inFlight === 0) this.catchUp();
    for (let next = this.backlog[0]; next && this.inFlight < this.window; next = this.backlog[0]) {
      const length = Math.min(next.bytes.length, MAX_FRAME_BYTES, Math.ceil(this.window / 2));
      this.transmit(FRAME.output, next.bytes.subarray(0, length));
      this.backlogBytes -= length;
      if (length === next.bytes.length) this.backlog.shift();
      else next.bytes = next.bytes.subarray(length);
    }
  }

  private isLagging(): boolean {
    const [oldest] = this.backlog;
    if (!oldest || this.backlogBytes <= NEVER_SKIPPED_BYTES) return false;
    if (this.backlogBytes > MAX_BACKLOG_BYTES) return true;
    if (this.acknowledged < this.fullRepaint.end) return false;
    return performance.now() - Math.max(oldest.at, this.fullRepaint.arrived) > MAX_LAG_MS + 2 * this.roundTripMs;
  }

  private catchUp(): void {
    const now = performance.now();
    const elapsedMs = now - this.skipped.since;
    if (elapsedMs < REPAINT_GAP_MS && now >= this.hurryUntil) {
      clearTimeout(this.nextRepaint);
      this.nextRepaint = setTimeout(() => this.pump(), REPAINT_GAP_MS - elapsedMs);
      return;
    }
    const flooded = this.skipped.bytes / Math.max(elapsedMs, 1) > this.window / (this.roundTripMs + QUEUE_MS);
    this.repaint(false);
    this.flooded = flooded;
  }

  private skip(): void {
    if (!this.behind && !this.flooded) this.skipped = { bytes: 0, since: this.backlog[0]?.at ?? 0 };
    this.skipped.bytes += this.backlogBytes;
    this.dropBacklog();
    this.behind = true;
    clearTimeout(this.mending);
    this.mending = setTimeout(() => {
      if (this.behind || this.backlogBytes > 0) this.mending?.refresh();
      else this.repaint(true);
    }, MEND_AFTER_MS);
  }

  private repaint(scrollback: boolean): void {
    this.dropBacklog();
    this.behind = false;
    this.flooded = false;
    this.skipped = { bytes: 0, since: performance.now() };
    this.tell({ op: "size", ...this.source.size });
    this.transmit(scrollback ? FRAME.fullRepaint : FRAME.repaint, this.source.paint(scrollback));
    if (!scrollback) return;
    this.fullRepaint.end = this.sent;
    clearTimeout(this.mending);
    this.mending = undefined;
  }

  private dropBacklog(): void {
    this.backlog = [];
    this.backlogBytes = 0;
  }

  private transmit(type: number, payload: Uint8Array): void {
    this.sent += payload.length;
    this.unacknowledged.push({ end: this.sent, at: performance.now(), load: this.inFlight });
    this.send(type, payload);
  }
}
