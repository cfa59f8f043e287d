// What the terminal's keys and pastes are as bytes.
import { bracketed, PASTE } from "../../../protocol/paste.ts";

const ESC = "\x1b";

export interface BarKey {
  name: string;
  face: string;
  bytes?: string;
  /** The last letter of an arrow's sequence, the rest of which depends on the program's mode. */
  arrow?: string;
}

export const BAR_KEYS: BarKey[] = [
  { name: "Esc", face: "Esc", bytes: ESC },
  { name: "Tab", face: "Tab", bytes: "\t" },
  { name: "Shift-Tab", face: "⇧Tab", bytes: `${ESC}[Z` },
  { name: "Ctrl-C", face: "^C", bytes: "\x03" },
  { name: "Left", face: "←", arrow: "D" },
  { name: "Down", face: "↓", arrow: "B" },
  { name: "Up", face: "↑", arrow: "A" },
  { name: "Right", face: "→", arrow: "C" },
  { name: "Backspace", face: "⌫", bytes: "\x7f" },
];

export function bytesOf(
  { bytes = "", arrow }: BarKey,
  modes: { control: boolean; applicationCursor: boolean },
): string {
  if (!arrow) return bytes;
  if (modes.control) return `${ESC}[1;5${arrow}`;
  return `${ESC}${modes.applicationCursor ? "O" : "["}${arrow}`;
}

/** The byte of Ctrl with a character, where there is one. */
export function withControl(character: string): string | undefined {
  if (character === "?") return "\x7f";
  return /^[ @-_a-z]$/.test(character) ? String.fromCharCode(character.charCodeAt(0) & 0x1f) : undefined;
}

/** xterm.js puts brackets around a paste, and leaves any that are in it. */
export function sealPaste(data: string): string {
  if (!data.startsWith(PASTE.start) || !data.endsWith(PASTE.end)) return data;
  return bracketed(data.slice(PASTE.start.length, -PASTE.end.length));
}

/** A report of focus, or of the mouse passing over, which the terminal makes without the user meaning to type. */
export function isIncidental(data: string): boolean {
  return data.startsWith(ESC) && /^\[(I|O|<35;\d+;\d+M)$/.test(data.slice(1));
}
