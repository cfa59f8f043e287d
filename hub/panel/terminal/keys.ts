// What the terminal's keys and pastes are as bytes.
const ESC = "\x1b";
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;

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

/** Pasted text must not be able to end its own brackets, after which the rest would count as typed. */
export function sealPaste(data: string): string {
  if (!data.startsWith(PASTE_START) || !data.endsWith(PASTE_END)) return data;
  return PASTE_START + data.slice(PASTE_START.length, -PASTE_END.length).replaceAll(ESC, "␛") + PASTE_END;
}

/** A report of focus, or of the mouse passing over, which the terminal makes without the user meaning to type. */
export function isIncidental(data: string): boolean {
  return data.startsWith(ESC) && /^\[(I|O|<35;\d+;\d+M)$/.test(data.slice(1));
}
