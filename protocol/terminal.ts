// A terminal's frames: `[type:1][session id:8, big-endian][payload]`. Holders of old releases speak this for as long
// as their sessions run, so types, operations and fields are only ever added, and unknown ones are ignored.

export const TERMINAL_ROUTE = "/sessions/:id/terminal";

/** `key` is the viewer's own random name, by which its typing resumes after a reconnect. */
export function terminalPath(id: string, key: string): string {
  return `${TERMINAL_ROUTE.replace(":id", encodeURIComponent(id))}?viewer=${key}`;
}

export const FRAME = {
  /** JSON, in either direction. */
  control: 0,
  input: 1,
  output: 2,
  /** A 4-byte count of further bytes that were dealt with: output and repaints by a viewer, input by the program. */
  ack: 3,
  /** Draws the visible screen and sets every mode, in place of output that was skipped. */
  repaint: 4,
  /** The same, with the scrollback. */
  fullRepaint: 5,
} as const;

export const HEADER_BYTES = 9;
/** The most input in one frame, and the most that a viewer may have unacknowledged. */
export const INPUT_FRAME_BYTES = 32 * 1024;
export const INPUT_WINDOW_BYTES = 256 * 1024;
export const SCROLLBACK_LINES = 1000;
/** A browser cannot see a WebSocket's pings, so the hub sends `beat` this often. */
export const BEAT_MS = 5000;

export interface Size {
  cols: number;
  rows: number;
}
export const MIN_SIZE: Size = { cols: 2, rows: 1 };
export const MAX_SIZE: Size = { cols: 1000, rows: 500 };

export interface Presence {
  name: string;
  canType: boolean;
  /** Whether the terminal has this viewer's size. */
  inControl: boolean;
}

/** From a viewer: the size that it has room for. `take` asks for that size now, or only if nobody else has set one. */
export type ViewerControl = { op: "size"; take?: "now" | "if-free" } & Size;

/** To a viewer. */
export type TerminalControl =
  /** `received` counts the input that this terminal has had under the viewer's key; it is absent for a new key. */
  | { op: "attached"; canType: boolean; received?: number }
  | ({ op: "size" } & Size)
  /** `you` is the receiver's own place in the list. */
  | { op: "presence"; viewers: Presence[]; you: number }
  /** It follows the last of the output. */
  | { op: "ended"; reason: string; code?: number }
  | { op: "closed"; reason: string; retry: boolean }
  | { op: "beat" };

export function encodeFrame(type: number, id: string, payload: Uint8Array): Uint8Array<ArrayBuffer> {
  const frame = new Uint8Array(HEADER_BYTES + payload.length);
  frame[0] = type;
  for (let index = 0; index < 8; index++) frame[1 + index] = Number.parseInt(id.slice(2 * index, 2 * index + 2), 16);
  frame.set(payload, HEADER_BYTES);
  return frame;
}

export function payloadOf<Bytes extends Uint8Array>(frame: Bytes): Bytes {
  return frame.subarray(HEADER_BYTES) as Bytes;
}

export function encodeControl(message: { op: string }): Uint8Array {
  return new TextEncoder().encode(JSON.stringify(message));
}

/** The message, of which only `op` has been checked, or `undefined` when the payload is not one. */
export function decodeControl<Message extends { op: string }>(payload: Uint8Array): Message | undefined {
  try {
    const message = JSON.parse(new TextDecoder().decode(payload));
    return typeof message?.op === "string" ? message : undefined;
  } catch {
    return undefined;
  }
}

export function encodeCount(count: number): Uint8Array {
  return Uint8Array.of(count >>> 24, count >>> 16, count >>> 8, count);
}

export function decodeCount(payload: Uint8Array): number {
  return payload.length === 4 ? payload.reduce((count, byte) => count * 256 + byte, 0) : 0;
}

const PROMPT_ACK_BYTES = 1024;
const LATE_ACK_MS = 40;

/**
 * Makes the function that acknowledges bytes. A key or its echo is acknowledged a little later and together with
 * others, out of the next key's way. The sender waits on what is `urgent`: a repaint, or a probe of the round trip.
 */
export function acknowledger(send: (payload: Uint8Array) => void): (count: number, urgent?: boolean) => void {
  let owed = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const pay = (): void => {
    clearTimeout(timer);
    timer = undefined;
    send(encodeCount(owed));
    owed = 0;
  };
  return (count, urgent) => {
    owed += count;
    if (urgent || owed >= PROMPT_ACK_BYTES) pay();
    else timer ??= setTimeout(pay, LATE_ACK_MS);
  };
}

/** The nearest size that a terminal can have, or `undefined` for what is no size at all. */
export function clampSize({ cols, rows }: Size): Size | undefined {
  if (!(Number.isInteger(cols) && Number.isInteger(rows) && cols > 0 && rows > 0)) return undefined;
  return {
    cols: Math.min(Math.max(cols, MIN_SIZE.cols), MAX_SIZE.cols),
    rows: Math.min(Math.max(rows, MIN_SIZE.rows), MAX_SIZE.rows),
  };
}

/** Puts a terminal's modes back to their defaults, and leaves its text, its cursor and its scrollback alone. */
export const RESET_MODES =
  "\x1b[?2026l\x1b7\x1b[r\x1b[?6l\x1b8\x1b(B\x1b)B\x0f\x1b[4;20l\x1b>\x1b[?7;25h\x1b[0 q" +
  "\x1b[?1;9;45;1000;1002;1003;1004;1006;1016;2004l\x1b[<99u\x1b[>4m\x1b[0m";
