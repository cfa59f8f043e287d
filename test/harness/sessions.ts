import { Unicode11Addon } from "@xterm/addon-unicode11";
import xterm from "@xterm/headless";
import { type Presence, SCROLLBACK_LINES, type Size } from "../../protocol/terminal.ts";
import { TerminalViewer } from "../../protocol/terminal-viewer.ts";
import type { Computer } from "./computer.ts";
import type { TestHub } from "./hub.ts";
import { until } from "./wait.ts";
import type { World } from "./world.ts";

export const PROMPT = "ready>";
export const SHELL = ["env", `PS1=${PROMPT} `, "HISTFILE=/dev/null", "bash", "--norc", "--noprofile"];

/** Links a computer that may run sessions in its `work` folder, with a `shell` kind, and waits until it can. */
export async function linkForSessions(
  hub: TestHub,
  computer: Computer,
  { name = "laptop", allow = "sessions", url = hub.url } = {},
): Promise<string> {
  const root = computer.folder("work");
  await computer.run("kinds", "add", "shell", "--", ...SHELL);
  await hub.link(computer, { name, allow, roots: [root], url });
  await untilReady(hub, name);
  return root;
}

export function untilReady(hub: TestHub, name = "laptop") {
  return until(async () => (await hub.api.session.hosts()).find(({ machine, ready }) => machine === name && ready));
}

export async function startSession(hub: TestHub, kind = "shell", machine = "laptop", size?: Size): Promise<string> {
  return (await hub.api.session.start({ machine, kind, ...size })).id;
}

export function untilState(hub: TestHub, id: string, ...states: string[]) {
  return until(
    async () => {
      const session = await hub.api.session.get({ id });
      return states.includes(session.state) && (session.pid || ["ended", "offline"].includes(session.state)) && session;
    },
    `the session to be ${states.join(" or ")}`,
  ) as ReturnType<TestHub["api"]["session"]["get"]>;
}

export function newTerminal({ cols, rows }: Size = { cols: 80, rows: 24 }) {
  const terminal = new xterm.Terminal({
    cols,
    rows,
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: "off",
  });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  return terminal;
}

/** The scrollback and the screen, as text. */
export function textOf(terminal: xterm.Terminal): string {
  const { active } = terminal.buffer;
  const lines = Array.from({ length: active.length }, (_, y) => active.getLine(y));
  return lines
    .map((line) => (line.isWrapped ? "" : "\n") + line.translateToString(true))
    .join("")
    .trim();
}

function styleOf(cell: xterm.IBufferCell): string {
  const background = [cell.getBgColorMode(), cell.getBgColor()];
  if (cell.getChars().trim() === "") return background.join();
  const flags = [
    cell.isBold(),
    cell.isDim(),
    cell.isItalic(),
    cell.isUnderline(),
    cell.isBlink(),
    cell.isInverse(),
    cell.isStrikethrough(),
  ];
  const foreground = [cell.getFgColorMode(), cell.getFgColor(), ...flags];
  return (cell.isFgDefault() && !flags.some(Boolean) ? background : [...background, ...foreground]).join();
}

/** All that a user could tell two terminals apart by: each cell with its style, the cursor and the modes. */
export function snapshotOf(terminal: xterm.Terminal) {
  const { normal, alternate, active } = terminal.buffer;
  const cell = normal.getNullCell();
  const linesOf = (buffer: xterm.IBuffer) =>
    Array.from({ length: buffer.baseY + terminal.rows }, (_, y) => {
      const line = buffer.getLine(y);
      let [text, last] = [y > 0 && line.isWrapped ? "↩" : "", styleOf(normal.getNullCell())];
      for (let x = 0; x < terminal.cols; x += cell.getWidth() || 1) {
        line.getCell(x, cell);
        const style = styleOf(cell);
        text += (style === last ? "" : `<${style}>`) + (cell.getChars() || " ");
        last = style;
      }
      return text.trimEnd();
    });
  const { coreService, coreMouseService, buffer } = terminal._core;
  return {
    size: [terminal.cols, terminal.rows],
    normal: linesOf(normal),
    alternate: active.type === "alternate" ? linesOf(alternate) : undefined,
    cursor: [active.cursorX, active.cursorY, coreService.isCursorHidden, coreService.decPrivateModes.cursorStyle],
    modes: {
      ...terminal.modes,
      mouse: coreMouseService.activeEncoding,
      region: [buffer.scrollTop, buffer.scrollBottom],
    },
  };
}

export interface WatchOptions {
  token?: string;
  room?: Size;
  fitWhenFree?: boolean;
  /** Takes in no more than this, as a slow line would. */
  bytesPerSecond?: number;
}

/** A viewer with a real terminal emulator, which answers queries as a browser's does. */
export class TestViewer {
  readonly terminal = newTerminal();
  readonly viewer: TerminalViewer;
  /** Every byte that it was given to show. */
  readonly chunks: Uint8Array[] = [];
  others: Presence[] = [];
  inControl = false;
  connections = 0;

  constructor(world: World, hub: TestHub, id: string, { token, room, fitWhenFree, bytesPerSecond }: WatchOptions = {}) {
    let line = Promise.resolve();
    this.viewer = new TerminalViewer({
      id,
      fitWhenFree,
      connect: (path) => {
        this.connections++;
        return hub.socket(path, token ?? hub.token);
      },
      write: (bytes, done) => {
        this.chunks.push(bytes);
        if (!bytesPerSecond) return this.terminal.write(bytes, done);
        line = line
          .then(() => new Promise((resolve) => setTimeout(resolve, (1000 * bytes.length) / bytesPerSecond)))
          .then(() => this.terminal.write(bytes, done));
      },
      onSize: ({ cols, rows }) => this.terminal.resize(cols, rows),
      onPresence: (others, inControl) => Object.assign(this, { others, inControl }),
    });
    this.terminal.onData((data) => this.viewer.type(data));
    if (room) this.viewer.resize(room);
    world.defer(() => this.viewer.close());
  }

  get text(): string {
    return textOf(this.terminal);
  }

  get state() {
    return this.viewer.state;
  }

  type(data: string | Uint8Array): boolean {
    return this.viewer.type(data);
  }

  async sees(wanted: string | RegExp): Promise<this> {
    const found = () => (typeof wanted === "string" ? this.text.includes(wanted) : wanted.test(this.text));
    await until(found).catch(() => {
      throw new Error(`The viewer (${JSON.stringify(this.state)}) never saw ${wanted} in:\n${this.text.slice(-2000)}`);
    });
    return this;
  }
}

/** Attaches to a `shell` session and waits for its prompt. */
export function watchShell(world: World, hub: TestHub, id: string, options?: WatchOptions): Promise<TestViewer> {
  return new TestViewer(world, hub, id, options).sees(PROMPT);
}
