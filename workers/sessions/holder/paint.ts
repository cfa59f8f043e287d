// Turns a terminal's state back into the bytes that would produce it.
import type { IBuffer, IBufferCell, IBufferLine, Terminal } from "@xterm/headless";
import { RESET_MODES } from "../../../protocol/terminal.ts";
import { type BufferInternals, internalsOf, type Pen } from "./xterm.ts";

const CSI = "\x1b[";
const PALETTE_16 = 0x1000000;
const MOUSE_MODES: Record<string, number> = { x10: 9, vt200: 1000, drag: 1002, any: 1003, SGR: 1006, SGR_PIXELS: 1016 };
const CURSOR_STYLES: Record<string, number> = { block: 2, underline: 4, bar: 6 };

export function paint(terminal: Terminal, { scrollback }: { scrollback: boolean }): string {
  const core = internalsOf(terminal);
  const { normal, alternate, active } = terminal.buffer;
  const painter = new Painter(terminal);
  painter.lines(normal, scrollback ? 0 : normal.baseY);
  painter.savedCursor(normal, core.buffers.normal);
  if (active.type === "alternate") {
    painter.text += `${CSI}?1049h`;
    painter.lines(alternate, 0);
    painter.savedCursor(alternate, core.buffers.alt);
  }
  painter.cursor(active, core.buffer);
  painter.use(core._inputHandler._curAttrData);
  return `${CSI}?1049l${RESET_MODES}${painter.text}${modesOf(terminal)}`;
}

/** Moves are relative where they can be, so that a viewer with more rows than the session still shows it whole. */
class Painter {
  text = "";
  private fg = 0;
  private bg = 0;
  private row = 0;
  /** The row that absolute moves count from, once a scroll region has made relative ones unsafe. */
  private origin?: number;
  private readonly cell: IBufferCell & Pen;

  constructor(private readonly terminal: Terminal) {
    this.cell = terminal.buffer.normal.getNullCell() as IBufferCell & Pen;
  }

  use(pen: Pen): void {
    if (pen.fg === this.fg && pen.bg === this.bg) return;
    this.fg = pen.fg;
    this.bg = pen.bg;
    this.text += styleOf(pen);
  }

  lines(buffer: IBuffer, first: number): void {
    const last = buffer.baseY + this.terminal.rows - 1;
    this.plain();
    this.text += `${CSI}H${CSI}J`;
    for (let y = first; y <= last; y++) {
      const line = buffer.getLine(y);
      const next = y < last ? buffer.getLine(y + 1) : undefined;
      if (line) this.line(line, y > first && line.isWrapped, next?.isWrapped ? next : undefined);
      if (y === last || next?.isWrapped) continue;
      this.plain();
      this.text += "\r\n";
    }
    this.row = this.terminal.rows - 1;
  }

  savedCursor(buffer: IBuffer, { savedX, savedY, savedCurAttrData }: BufferInternals): void {
    this.moveTo(savedX, Math.min(Math.max(savedY - buffer.baseY, 0), this.terminal.rows - 1));
    this.use(savedCurAttrData);
    this.text += "\x1b7";
  }

  cursor(buffer: IBuffer, { scrollTop, scrollBottom }: BufferInternals): void {
    const { cols, rows, modes } = this.terminal;
    const { cursorX, cursorY } = buffer;
    if (scrollTop > 0 || scrollBottom < rows - 1 || modes.originMode) {
      this.text += `${CSI}${scrollTop + 1};${scrollBottom + 1}r${modes.originMode ? `${CSI}?6h` : ""}`;
      this.origin = modes.originMode ? scrollTop : 0;
    }
    this.moveTo(cursorX, cursorY);
    if (cursorX < cols) return;
    // Only printing in the last column leaves the cursor waiting to wrap.
    const line = buffer.getLine(buffer.baseY + cursorY);
    const x = line?.getCell(cols - 1, this.cell)?.getWidth() === 0 ? cols - 2 : cols - 1;
    line?.getCell(x, this.cell);
    this.moveTo(x, cursorY);
    this.use(this.cell);
    this.text += this.cell.getChars() || " ".repeat(cols - x);
  }

  /** A wrap is made by printing across it, so an empty cell on either side of one becomes a space. */
  private line(line: IBufferLine, continues: boolean, continuation: IBufferLine | undefined): void {
    const { cell, terminal } = this;
    // A wide character that does not fit wraps by itself, and leaves its background in the last cell.
    const wideBackground = continuation?.getCell(0, cell)?.getWidth() === 2 ? cell.bg : undefined;
    let gap = 0;
    // A line that a wrap scrolls in has the background of the pen that wrapped.
    const erase = (): string => (gap > 0 && (continues || this.fg !== 0 || this.bg !== 0) ? `${CSI}${gap}X` : "");
    const cross = (): void => {
      if (gap > 0) this.text += `${erase()}${CSI}${gap}C`;
      gap = 0;
    };
    for (let x = 0; x < terminal.cols && line.getCell(x, cell); x += cell.getWidth() || 1) {
      const atWrap = (continues && x === 0) || (continuation && x === terminal.cols - 1 && cell.bg !== wideBackground);
      const fits = cell.getWidth() > 0 && x + cell.getWidth() <= terminal.cols;
      const chars = (fits && cell.getChars()) || (atWrap ? " " : "");
      if (chars || cell.fg !== this.fg || cell.bg !== this.bg) cross();
      this.use(cell);
      if (chars) this.text += chars;
      else gap++;
    }
    if (continuation) cross();
    else this.text += erase();
  }

  private plain(): void {
    if (this.fg !== 0 || this.bg !== 0) this.text += `${CSI}m`;
    this.fg = 0;
    this.bg = 0;
  }

  private moveTo(x: number, y: number): void {
    const down = y === this.row ? "" : `${CSI}${Math.abs(y - this.row)}${y < this.row ? "A" : "B"}`;
    if (this.origin === undefined) this.text += `${down}\r${x > 0 ? `${CSI}${x}C` : ""}`;
    else this.text += `${CSI}${Math.max(0, y - this.origin) + 1};${x + 1}H`;
    this.row = y;
  }
}

function styleOf(pen: Pen): string {
  const flags = [
    pen.isBold() && 1,
    pen.isDim() && 2,
    pen.isItalic() && 3,
    pen.isUnderline() && 4,
    pen.isBlink() && 5,
    pen.isInverse() && 7,
    pen.isInvisible() && 8,
    pen.isStrikethrough() && 9,
    pen.isOverline() && 53,
    !pen.isFgDefault() && colourOf(30, pen.getFgColor(), pen.getFgColorMode(), pen.isFgRGB()),
    !pen.isBgDefault() && colourOf(40, pen.getBgColor(), pen.getBgColorMode(), pen.isBgRGB()),
  ];
  return `${CSI}${["0", ...flags.filter(Boolean)].join(";")}m`;
}

function colourOf(base: number, colour: number, mode: number, isRgb: boolean): string | number {
  if (isRgb) return `${base + 8};2;${colour >> 16};${(colour >> 8) & 255};${colour & 255}`;
  if (mode === PALETTE_16) return base + (colour < 8 ? colour : colour + 52);
  return `${base + 8};5;${colour}`;
}

function modesOf(terminal: Terminal): string {
  const { modes } = terminal;
  const { coreService, coreMouseService, _charsetService: charsets } = internalsOf(terminal);
  const { cursorStyle = "", cursorBlink } = coreService.decPrivateModes;
  const shape = CURSOR_STYLES[cursorStyle];
  const drawsLines = (set: number): boolean => charsets._charsets[set]?.q === "─";
  const switchedOn = [
    modes.applicationCursorKeysMode && 1,
    modes.reverseWraparoundMode && 45,
    MOUSE_MODES[modes.mouseTrackingMode],
    MOUSE_MODES[coreMouseService.activeEncoding],
    modes.sendFocusMode && 1004,
    modes.bracketedPasteMode && 2004,
  ];
  return [
    ...switchedOn.map((mode) => mode && `${CSI}?${mode}h`),
    modes.applicationKeypadMode && "\x1b=",
    modes.insertMode && `${CSI}4h`,
    terminal.options.convertEol && `${CSI}20h`,
    !modes.wraparoundMode && `${CSI}?7l`,
    coreService.isCursorHidden && `${CSI}?25l`,
    shape && `${CSI}${shape - (cursorBlink ? 1 : 0)} q`,
    drawsLines(0) && "\x1b(0",
    drawsLines(1) && "\x1b)0",
    charsets.glevel === 1 && "\x0e",
  ]
    .filter(Boolean)
    .join("");
}
