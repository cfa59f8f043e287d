// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of control characters
import type { Terminal } from "@xterm/headless";
import { SCROLLBACK_LINES, type Size } from "../../../protocol/terminal.ts";
import { paint } from "./paint.ts";
import { createTerminal, internalsOf } from "./xterm.ts";

export interface ScreenEvents {
  /** The terminal's answer to a question from the program. */
  reply(text: string): void;
  /** A bell, or with its text a desktop notification. */
  alert(notice?: string): void;
  retitled(): void;
}

const PARSE_AFTER_MS = 30;
const MAX_UNPARSED_BYTES = 2 * 1024 * 1024;
const MAX_TEXT_LENGTH = 200;
const NEWLINE = 0x0a;
/** Whatever does more than print, move on, colour or erase in the line: other sequences, bells, shifts, C1 controls. */
const LASTING = /\x1b(?!\[[\d;:]*[mK])|[\x07\x0e\x0f]|\xc2[\x80-\x9f]/g;
const LASTING_STARTS = [0x1b, 0x07, 0x0e, 0x0f, 0xc2];

/** What a terminal that had seen all the output would show. Parsing lags a moment, which keeps it off the echo's path. */
export class Screen {
  title?: string;
  private readonly terminal: Terminal;
  /** One buffer for good: a list of chunks would outlive the young generation, and pile up in a flood. */
  private readonly unparsed = Buffer.allocUnsafe(MAX_UNPARSED_BYTES);
  private unparsedBytes = 0;
  private timer?: NodeJS.Timeout;
  /** The sequences that switched keyboard protocols on. The headless terminal has none, but a viewer's may. */
  private keyboard = { kitty: "", otherKeys: "" };

  constructor(size: Size, events: ScreenEvents) {
    this.terminal = createTerminal(size);
    this.terminal.onData(events.reply);
    this.terminal.onBell(() => events.alert());
    this.terminal.onTitleChange((title) => {
      this.title = tidy(title) || undefined;
      events.retitled();
    });
    const { parser } = this.terminal;
    const notify = (code: number, textOf: (data: string) => string | undefined): void =>
      void parser.registerOscHandler(code, (data) => {
        const text = textOf(data);
        if (text !== undefined) events.alert(tidy(text));
        return true;
      });
    // A number first makes OSC 9 one of ConEmu's commands, such as a progress bar.
    notify(9, (data) => (/^\d+(;|$)/.test(data) ? undefined : data));
    notify(99, (data) => (data.includes("p=?") ? undefined : data.slice(data.indexOf(";") + 1)));
    notify(777, (data) => /^notify;(.*)/s.exec(data)?.[1]?.replace(";", ": "));
    const remember = (prefix: string, final: string, protocol: "kitty" | "otherKeys"): void =>
      void parser.registerCsiHandler({ prefix, final }, (params) => {
        this.keyboard[protocol] = prefix === "<" ? "" : `\x1b[${prefix}${params.join(";")}${final}`;
        return true;
      });
    remember(">", "u", "kitty");
    remember("<", "u", "kitty");
    remember(">", "m", "otherKeys");
  }

  get size(): Size {
    return { cols: this.terminal.cols, rows: this.terminal.rows };
  }

  get bracketsPastes(): boolean {
    this.catchUp();
    return this.terminal.modes.bracketedPasteMode;
  }

  write(bytes: Buffer): void {
    for (let taken = 0; taken < bytes.length; ) {
      const copied = bytes.copy(this.unparsed, this.unparsedBytes, taken);
      taken += copied;
      this.unparsedBytes += copied;
      if (this.unparsedBytes === MAX_UNPARSED_BYTES) this.catchUp();
    }
    this.timer ??= setTimeout(() => this.catchUp(), PARSE_AFTER_MS);
  }

  resize({ cols, rows }: Size): void {
    this.catchUp();
    this.terminal.resize(cols, rows);
  }

  paint(scrollback: boolean): Buffer {
    this.catchUp();
    const title = this.title ? `\x1b]2;${this.title}\x07` : "";
    return Buffer.from(paint(this.terminal, { scrollback }) + this.keyboard.kitty + this.keyboard.otherKeys + title);
  }

  /** The last lines of the scrollback and the screen, with those that wrapped joined again. */
  text(lines: number): string {
    this.catchUp();
    const { active } = this.terminal.buffer;
    const rows = Array.from({ length: active.length }, (_, y) => {
      const goesOn = y + 1 < active.length && active.getLine(y + 1)?.isWrapped;
      return active.getLine(y)?.translateToString(true) + (goesOn ? "" : "\n");
    });
    return rows.join("").trimEnd().split("\n").slice(-lines).join("\n");
  }

  /** Parses what has been written, but for plain lines that the lines after them push out of the scrollback anyway. */
  catchUp(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const bytes = this.unparsed.subarray(0, this.unparsedBytes);
    this.unparsedBytes = 0;
    const { _inputHandler: handler } = internalsOf(this.terminal);
    const { rows } = this.terminal;
    const { start, end } = skippable(bytes, SCROLLBACK_LINES + 2 * rows) ?? { start: 0, end: 0 };
    handler.parse(bytes.subarray(0, start));
    const { scrollTop, scrollBottom } = internalsOf(this.terminal).buffer;
    const skips = end > start && handler._parser.currentState === 0 && scrollTop === 0 && scrollBottom === rows - 1;
    if (skips) handler.parse(Buffer.from(`${lastingColours(bytes.subarray(start, end))}\r`, "latin1"));
    handler.parse(bytes.subarray(skips ? end : start));
  }
}

/** A run of whole plain lines that ends in CR LF, and that `keptLines` more plain lines follow. */
function skippable(bytes: Buffer, keptLines: number): { start: number; end: number } | undefined {
  let cut = bytes.length;
  for (let lines = 0; lines <= keptLines || bytes[cut - 1] !== 0x0d; lines++) {
    cut = cut > 0 ? bytes.lastIndexOf(NEWLINE, cut - 1) : -1;
    if (cut < 0) return undefined;
  }
  let lasting = 0;
  if (LASTING_STARTS.some((byte) => bytes.includes(byte)))
    for (const { index } of bytes.toString("latin1").matchAll(LASTING)) lasting = index;
  const start = bytes.indexOf(NEWLINE, lasting) + 1;
  return start > 0 && start < cut ? { start, end: cut + 1 } : undefined;
}

/** The colour changes that are still in force at the end of plain lines. */
function lastingColours(lines: Buffer): string {
  if (!lines.includes(0x1b)) return "";
  const text = lines.toString("latin1");
  let reset = text.length;
  do reset = reset > 0 ? text.lastIndexOf("\x1b[", reset - 1) : -1;
  while (reset > 0 && !/^0*m/.test(text.slice(reset + 2, reset + 5)));
  return (text.slice(Math.max(0, reset)).match(/\x1b\[[\d;:]*m/g) ?? []).join("");
}

function tidy(text: string): string {
  return text
    .slice(0, MAX_TEXT_LENGTH)
    .replace(/\p{Cc}/gu, " ")
    .trim();
}
