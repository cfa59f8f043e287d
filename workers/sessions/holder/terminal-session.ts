import { constants } from "node:os";
import { messageOf } from "../../../platform/errors.ts";
import { sleep } from "../../../platform/time.ts";
import type { Ending } from "../../../protocol/api/sessions.ts";
import { endDescendants } from "../descendants.ts";
import type { HolderStatus, Launch } from "../holder-protocol.ts";
import { Activity } from "./activity.ts";
import { Audience } from "./audience.ts";
import { InputQueue } from "./input-queue.ts";
import { OutputBatcher } from "./output-batcher.ts";
import { openPty, type Pty } from "./pty.ts";
import { Screen } from "./screen.ts";

const FALLBACK_WITHIN_MS = 15_000;
/** A shutdown may signal the program before its holder. An exit counts only when the holder outlives it by this long. */
const SHUTDOWN_MS = { afterExit: 200, afterSignal: 2000 };
/** A TUI takes an Enter that comes with the text for a pasted line break. */
const ENTER_GAP_MS = 60;
const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };
const SHORT_LINE = /^[^\r\n]{0,200}$/;

/** A program on a terminal, with its screen and its viewers. */
export class TerminalSession {
  readonly audience: Audience;
  private readonly screen: Screen;
  private readonly activity: Activity;
  private readonly input = new InputQueue((bytes) => this.pty?.write(bytes) ?? bytes.length);
  private readonly output = new OutputBatcher(({ bytes, shown }) => {
    // The screen comes first: a viewer may be sent a repaint in place of these very bytes.
    this.screen.write(bytes);
    this.audience.show(shown);
    if (shown !== bytes) this.screen.catchUp();
    this.activity.printed();
  });
  private pty?: Pty;
  private ending?: Ending;
  private stopping?: Promise<void>;

  constructor(
    private readonly id: string,
    private readonly launch: Launch,
    private readonly changed: () => void,
  ) {
    this.activity = new Activity(changed);
    this.screen = new Screen(launch, {
      reply: (text) => this.input.answer(text),
      alert: (notice) => this.activity.alerted(notice),
      retitled: changed,
    });
    this.audience = new Audience({
      id,
      screen: this.screen,
      changed,
      type: (bytes, { byHand, written }) =>
        byHand ? this.type(bytes, { written }) : this.input.push(bytes, { written }),
      resize: (size) => {
        this.output.flush();
        this.screen.resize(size);
        this.activity.resized();
        this.pty?.resize(size);
      },
    });
    this.run(launch.command, launch.fallback);
  }

  get status(): Omit<HolderStatus, "op" | "version"> {
    const { ending, activity, screen } = this;
    if (ending) return { state: "ended", ending, viewers: [] };
    const { state, notice } = activity;
    return { state, notice, pid: this.pty?.pid, title: screen.title, viewers: this.audience.presence };
  }

  /** Gives the reason when the text cannot be taken. */
  send(text: string, enter: boolean): string | undefined {
    if (!this.pty) return "The session has ended.";
    const typed = enter ? text.replace(/\r?\n/g, "\r") : text;
    const pasted = enter && !SHORT_LINE.test(text) && this.screen.bracketsPastes;
    const bytes = Buffer.from(pasted ? PASTE.start + typed.replaceAll(PASTE.end, "") + PASTE.end : typed);
    if (!this.type(bytes, {})) return "The program is not reading its input. Attach to see why.";
    if (enter) {
      const written = (): void => this.activity.typed(true);
      this.input.push(Buffer.from("\r"), { gapMs: text ? ENTER_GAP_MS : 0, written });
    }
    return undefined;
  }

  /** Ends every process. Without a reason the session is only interrupted, and nobody is told that it has ended. */
  stop(reason?: string): Promise<void> {
    this.stopping ??= endDescendants(this.id, this.pty?.pid).then(() => {
      if (reason !== undefined) this.end({ reason });
    });
    return this.stopping;
  }

  private type(bytes: Uint8Array, options: { written?(): void }): boolean {
    this.output.expectEcho();
    this.activity.typed(bytes.at(-1) === 0x0d || bytes.at(-1) === 0x0a);
    return this.input.push(bytes, options);
  }

  private run(command: string[], fallback?: string[]): void {
    const started = performance.now();
    const onExit = (code: number, signal: number): void => {
      this.pty = undefined;
      this.input.clear();
      const failedAtOnce = code > 0 && code < 128 && performance.now() - started < FALLBACK_WITHIN_MS;
      if (this.stopping || !fallback || !failedAtOnce) return void this.exited(code, signal);
      this.run(fallback);
      this.changed();
    };
    try {
      this.pty = openPty({
        ...this.launch,
        ...this.screen.size,
        command,
        onData: (bytes) => this.output.push(bytes),
        onExit,
      });
    } catch (error) {
      this.end({ reason: `could not be started: ${messageOf(error)}` });
    }
  }

  private async exited(code: number, signal: number): Promise<void> {
    if (this.stopping) return;
    await Promise.all([
      endDescendants(this.id),
      sleep(signal || code > 128 ? SHUTDOWN_MS.afterSignal : SHUTDOWN_MS.afterExit),
    ]);
    if (this.stopping) return;
    const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `signal ${signal}`;
    this.end(
      signal ? { reason: `killed by ${name}`, code: 128 + signal } : { reason: `exited with code ${code}`, code },
    );
  }

  private end(ending: Omit<Ending, "at">): void {
    if (this.ending) return;
    this.ending = { ...ending, at: Date.now() };
    this.output.flush({ unfinishedToo: true });
    this.audience.end({ op: "ended", ...ending });
    this.changed();
  }
}
