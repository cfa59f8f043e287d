// The headless terminal, and the few parts of it that a repaint needs and its public interface leaves out.
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { type IBufferCell, Terminal } from "@xterm/headless";
import { SCROLLBACK_LINES, type Size } from "../../../protocol/terminal.ts";

/** Colours and attributes. Two pens draw alike when their `fg` and `bg` words are equal. */
export type Pen = Omit<IBufferCell, "getChars" | "getCode" | "getWidth"> & { fg: number; bg: number };

export interface BufferInternals {
  scrollTop: number;
  scrollBottom: number;
  savedX: number;
  savedY: number;
  savedCurAttrData: Pen;
}

interface Internals {
  buffer: BufferInternals;
  buffers: { normal: BufferInternals; alt: BufferInternals };
  coreService: { isCursorHidden: boolean; decPrivateModes: { cursorStyle?: string; cursorBlink?: boolean } };
  coreMouseService: { activeEncoding: string };
  _charsetService: { glevel: number; _charsets: (Record<string, string> | undefined)[] };
  _inputHandler: { parse(bytes: Uint8Array): void; _curAttrData: Pen; _parser: { currentState: number } };
}

export function createTerminal({ cols, rows }: Size): Terminal {
  // Its log would quote output that it cannot parse.
  const terminal = new Terminal({
    cols,
    rows,
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: "off",
    windowOptions: { getWinSizeChars: true },
  });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  return terminal;
}

export function internalsOf(terminal: Terminal): Internals {
  return (terminal as unknown as { _core: Internals })._core;
}
