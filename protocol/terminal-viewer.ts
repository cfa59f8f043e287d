import {
  acknowledger,
  BEAT_MS,
  decodeControl,
  decodeCount,
  encodeControl,
  encodeFrame,
  FRAME,
  INPUT_FRAME_BYTES,
  INPUT_WINDOW_BYTES,
  type Presence,
  payloadOf,
  type Size,
  type TerminalControl,
  terminalPath,
  type ViewerControl,
} from "./terminal.ts";
import { CLOSE } from "./wire.ts";

/** What a browser's WebSocket and one from `ws` have in common. */
export interface ViewerSocket {
  binaryType: string;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number }) => void): void;
}

/** `ended` and `closed` are final. */
export type ViewerState =
  | { state: "connecting"; reason?: string }
  | { state: "open"; canType: boolean }
  | { state: "ended"; reason: string; code?: number }
  | { state: "closed"; reason: string };

export interface ViewerOptions {
  id: string;
  /** Opens a socket to that path of the hub, with the caller's token. It is called again after every drop. */
  connect(path: string): ViewerSocket | Promise<ViewerSocket>;
  /** Shows bytes, in order, and calls `done` once it has. That sets the pace of the output. */
  write(bytes: Uint8Array, done: () => void): void;
  /** The session's size, in order with the writes. Draw at this size, whatever room there is. */
  onSize?(size: Size): void;
  onPresence?(others: Presence[], inControl: boolean): void;
  onState?(state: ViewerState): void;
  /** Give the session this viewer's size without waiting for a key, as long as nobody else has set one. */
  fitWhenFree?: boolean;
  /** The screen is a user's own terminal, whose scrollback must not be cleared for the session's. */
  keepScrollback?: boolean;
}

export const MAX_UNSENT_INPUT_BYTES = 16 * 1024 * 1024;
const SILENT_BEATS = 4;
const MAX_REDIAL_MS = 1000;
const FULL_RESET = Uint8Array.of(0x1b, 0x63);

/** One view of a session's terminal. It reconnects by itself, and what is typed arrives once, in order. */
export class TerminalViewer {
  state: ViewerState = { state: "connecting" };
  private readonly key = crypto.getRandomValues(new Uint32Array(3)).join("-");
  private socket?: ViewerSocket;
  private timer?: ReturnType<typeof setTimeout>;
  private silentBeats = 0;
  private redials = 0;
  private finished = false;
  private room?: Size;
  private inControl = false;
  private wasAttached = false;
  /** Input that the program has not had yet. The counts are offsets into all that was ever typed. */
  private input: Uint8Array[] = [];
  private framesSent = 0;
  private offsets = { first: 0, acked: 0, sent: 0, end: 0 };

  constructor(private readonly options: ViewerOptions) {
    void this.dial();
  }

  /** How many typed bytes have not reached the program. */
  get pendingInput(): number {
    return this.offsets.end - this.offsets.acked;
  }

  /** Types, and so takes control of the size. False when it cannot: view-only, over, or too much is waiting. */
  type(data: string | Uint8Array): boolean {
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    const viewOnly = this.state.state === "open" && !this.state.canType;
    if (this.finished || viewOnly || this.pendingInput + bytes.length > MAX_UNSENT_INPUT_BYTES) return false;
    for (let start = 0; start < bytes.length; start += INPUT_FRAME_BYTES)
      this.input.push(bytes.subarray(start, start + INPUT_FRAME_BYTES));
    this.offsets.end += bytes.length;
    this.sendInput();
    return true;
  }

  /** Says how much room this viewer has. The session follows it only while this viewer is in control. */
  resize(room: Size): void {
    this.room = { cols: room.cols, rows: room.rows };
    this.sendSize(this.options.fitWhenFree ? "if-free" : undefined);
  }

  /** Gives the session this viewer's size, as typing would. */
  takeControl(): void {
    this.sendSize("now");
  }

  close(): void {
    this.finish();
  }

  private async dial(): Promise<void> {
    let socket: ViewerSocket;
    try {
      socket = await this.options.connect(terminalPath(this.options.id, this.key));
    } catch (error) {
      return this.redial(error instanceof Error ? error.message : String(error));
    }
    if (this.finished) return socket.close();
    this.socket = socket;
    if (socket.binaryType === "blob") socket.binaryType = "arraybuffer";
    const acknowledge = acknowledger((count) => socket === this.socket && this.send(FRAME.ack, count));
    socket.addEventListener("message", ({ data }) => {
      if (socket !== this.socket || typeof data === "string") return;
      this.silentBeats = 0;
      this.receive(data instanceof Uint8Array ? data : new Uint8Array(data as ArrayBuffer), acknowledge);
    });
    socket.addEventListener("close", ({ code }) => {
      if (socket !== this.socket) return;
      if (code === CLOSE.refused) this.finish({ state: "closed", reason: "This token has expired or was revoked." });
      else this.redial("The connection to the hub was lost.");
    });
    this.silentBeats = 0;
    this.countBeat();
  }

  private countBeat(): void {
    if (this.silentBeats++ < SILENT_BEATS) this.timer = setTimeout(() => this.countBeat(), BEAT_MS);
    else this.redial("The hub has gone quiet.");
  }

  private redial(reason: string): void {
    if (this.finished) return;
    this.hangUp();
    if (this.state.state !== "connecting" || this.state.reason !== reason) this.change({ state: "connecting", reason });
    if (!this.finished) this.timer = setTimeout(() => this.dial(), Math.min(MAX_REDIAL_MS, 50 * 2 ** this.redials++));
  }

  private hangUp(): void {
    const { socket } = this;
    clearTimeout(this.timer);
    this.socket = undefined;
    socket?.close();
  }

  /** The last state is told once all that came before it has been shown. */
  private finish(last?: ViewerState): void {
    this.finished = true;
    this.hangUp();
    if (last) this.options.write(new Uint8Array(), () => this.change(last));
  }

  private change(state: ViewerState): void {
    this.state = state;
    this.options.onState?.(state);
  }

  private receive(frame: Uint8Array, acknowledge: ReturnType<typeof acknowledger>): void {
    const [type] = frame;
    const payload = payloadOf(frame);
    if (type === FRAME.control) this.obey(decodeControl(payload));
    else if (type === FRAME.ack) this.inputArrived(this.offsets.acked + decodeCount(payload));
    else if (type === FRAME.output || type === FRAME.repaint || type === FRAME.fullRepaint) {
      if (type === FRAME.fullRepaint && !this.options.keepScrollback) this.options.write(FULL_RESET, () => {});
      this.options.write(payload, () => acknowledge(payload.length, type !== FRAME.output || payload.length === 0));
    }
  }

  private obey(message: TerminalControl | undefined): void {
    if (message?.op === "attached") this.attached(message.canType, message.received);
    else if (message?.op === "size") {
      const { cols, rows } = message;
      this.options.write(new Uint8Array(), () => this.options.onSize?.({ cols, rows }));
    } else if (message?.op === "presence") {
      this.inControl = message.viewers[message.you]?.inControl ?? false;
      const others = message.viewers.filter((_, index) => index !== message.you);
      this.options.onPresence?.(others, this.inControl);
    } else if (message?.op === "ended") this.finish({ state: "ended", reason: message.reason, code: message.code });
    else if (message?.op === "closed") {
      if (message.retry) this.redial(message.reason);
      else this.finish({ state: "closed", reason: message.reason });
    }
  }

  private attached(canType: boolean, received: number | undefined): void {
    // Keys that were meant for the terminal from before a reboot must not reach the one that took its place.
    if (!canType || (received === undefined && this.wasAttached)) {
      this.input = [];
      this.offsets = { first: 0, acked: 0, sent: 0, end: 0 };
    }
    this.inputArrived(received ?? 0);
    this.framesSent = 0;
    this.offsets.sent = this.offsets.first;
    this.wasAttached = true;
    this.redials = 0;
    this.state = { state: "open", canType };
    this.sendSize(this.inControl || this.options.fitWhenFree ? "if-free" : undefined);
    this.sendInput();
    this.options.onState?.(this.state);
  }

  private inputArrived(offset: number): void {
    const { offsets, input } = this;
    offsets.acked = offset;
    let whole = 0;
    for (let next = input[0]; next && offsets.first + next.length <= offset; next = input[++whole])
      offsets.first += next.length;
    input.splice(0, whole);
    this.framesSent -= whole;
    this.sendInput();
  }

  private sendInput(): void {
    const { offsets } = this;
    while (this.state.state === "open" && offsets.sent - offsets.acked < INPUT_WINDOW_BYTES) {
      const bytes = this.input[this.framesSent];
      if (!bytes) return;
      this.framesSent++;
      offsets.sent += bytes.length;
      this.send(FRAME.input, bytes);
    }
  }

  private sendSize(take: ViewerControl["take"]): void {
    if (!this.room || this.state.state !== "open" || !this.state.canType) return;
    const message: ViewerControl = { op: "size", ...this.room, take };
    this.send(FRAME.control, encodeControl(message));
  }

  private send(type: number, payload: Uint8Array): void {
    this.socket?.send(encodeFrame(type, this.options.id, payload));
  }
}
