import "@xterm/xterm/css/xterm.css";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { type ITheme, Terminal } from "@xterm/xterm";
import { SCROLLBACK_LINES, type Size } from "../../../protocol/terminal.ts";

const FONT_SIZE = 13;
/** A session that is too large for this window is drawn smaller, down to this; past it, it pans. */
const SMALLEST_FONT_SIZE = 8;
const SCROLLBAR_PX = 8;

/** Dark in both of the panel's themes: a program chooses its colours once, for all of its viewers. */
const THEME: ITheme = {
  background: "#0b0f12",
  foreground: "#d9e1e5",
  cursor: "#d9e1e5",
  selectionBackground: "#2b5560",
  overviewRulerBorder: "#0b0f12",
  black: "#1c2429",
  red: "#f2777a",
  green: "#7ccf8f",
  yellow: "#ebc06d",
  blue: "#6fb1f5",
  magenta: "#d19af0",
  cyan: "#5fcad4",
  white: "#c5ced3",
  brightBlack: "#7d8b93",
  brightRed: "#ff9a9c",
  brightGreen: "#9be5ab",
  brightYellow: "#f7d794",
  brightBlue: "#98c9ff",
  brightMagenta: "#e3b9fa",
  brightCyan: "#8ae2ea",
  brightWhite: "#ffffff",
};

/** An xterm.js that is drawn at the session's size, in whatever room the page has for it. */
export class Screen {
  readonly terminal: Terminal;
  private cell = { width: 1, height: 1 };

  constructor(private readonly room: HTMLElement) {
    this.terminal = new Terminal({
      allowProposedApi: true,
      fontFamily: getComputedStyle(room).fontFamily,
      fontSize: FONT_SIZE,
      lineHeight: 1.1,
      macOptionClickForcesSelection: true,
      overviewRuler: { width: SCROLLBAR_PX },
      scrollback: SCROLLBACK_LINES,
      theme: THEME,
    });
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    this.terminal.loadAddon(new WebLinksAddon());
    this.terminal.open(room);
    this.scrollByTouch();
  }

  /** The size that would fill the room at the usual font size. */
  roomSize(): Size {
    const { cols, rows, options } = this.terminal;
    const drawn = this.drawn();
    if (options.fontSize === FONT_SIZE && drawn?.offsetWidth) {
      this.cell = { width: drawn.offsetWidth / cols, height: drawn.offsetHeight / rows };
    }
    return {
      cols: Math.max(2, Math.floor((this.room.offsetWidth - SCROLLBAR_PX) / this.cell.width)),
      rows: Math.max(1, Math.floor(this.room.offsetHeight / this.cell.height)),
    };
  }

  /** `shrink` is false for the viewer in control, whose room the session is about to take anyway. */
  fit(shrink: boolean): void {
    const room = this.roomSize();
    const scale = shrink ? Math.min(1, room.cols / this.terminal.cols, room.rows / this.terminal.rows) : 1;
    this.terminal.options.fontSize = Math.max(SMALLEST_FONT_SIZE, Math.floor(FONT_SIZE * scale * 2) / 2);
    this.room.dataset.overflows = String(FONT_SIZE * scale < SMALLEST_FONT_SIZE);
    const cursorBottom = ((this.terminal.buffer.active.cursorY + 1) / this.terminal.rows) * this.room.scrollHeight;
    this.room.scrollTop = cursorBottom - this.room.clientHeight / 2;
  }

  private drawn(): HTMLElement | null {
    return this.room.querySelector(".xterm-screen");
  }

  /** xterm.js scrolls for a wheel alone. A full-screen program is sent the wheel that a drag stands for. */
  private scrollByTouch(): void {
    const { terminal } = this;
    let lastY = 0;
    terminal.element?.addEventListener("touchstart", ({ touches }) => {
      lastY = touches[0]?.clientY ?? 0;
    });
    terminal.element?.addEventListener("touchmove", ({ touches }) => {
      const drawn = this.drawn();
      if (!touches[0] || touches.length > 1 || !drawn) return;
      const { clientX, clientY } = touches[0];
      const lineHeight = drawn.offsetHeight / terminal.rows;
      const lines = Math.trunc((lastY - clientY) / lineHeight);
      if (lines === 0) return;
      lastY -= lines * lineHeight;
      const { scrollTop } = this.room;
      this.room.scrollTop += lines * lineHeight;
      if (this.room.scrollTop !== scrollTop) return;
      if (terminal.buffer.active.type === "normal") return terminal.scrollLines(lines);
      const deltaMode = WheelEvent.DOM_DELTA_LINE;
      drawn.dispatchEvent(new WheelEvent("wheel", { clientX, clientY, deltaY: lines, deltaMode, bubbles: true }));
    });
  }
}
