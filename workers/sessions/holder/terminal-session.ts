import { messageOf } from "../../../platform/errors.ts";
import type { Ending } from "../../../protocol/api/sessions.ts";
import { bracketed } from "../../../protocol/paste.ts";
import { endDescendants } from "../descendants.ts";
import type { HolderCall, Launch, Program, ProgramStatus } from "../holder-protocol.ts";
import { Activity } from "./activity.ts";
import { Audience } from "./audience.ts";
import { endingOf } from "./exit.ts";
import { InputQueue } from "./input-queue.ts";
import { watchMemory } from "./memory-watch.ts";
import { OutputBatcher } from "./output-batcher.ts";
import { openPty, type Pty } from "./pty.ts";
import { Screen } from "./screen.ts";

const FALLBACK_WITHIN_MS = 15_000;
/** A TUI takes an Enter that comes on the heels of the text for a pasted line break; Codex does for over 100 ms. */
const ENTER_GAP_MS = 250;
const SHORT_LINE = /^[^\r\n]{0,200}$/;

/** A program on a terminal, with its screen and its viewers. */
export class TerminalSession implements Program {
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
  private readonly blameMemory: ReturnType<typeof watchMemory>;
  private pty?: Pty;
  private ending?: Ending;
  private stopping?: Promise<void>;

  constructor(
    private readonly id: string,
    private readonly launch: Launch,
    private readonly changed: () => void,
  ) {
    this.blameMemory = watchMemory(launch.memoryGroup);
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

  get status(): ProgramStatus {
    const { ending, activity, screen } = this;
    if (ending) return { state: "ended", ending, viewers: [] };
    const { state, notice } = activity;
    return { state, notice, pid: this.pty?.pid, title: screen.title, viewers: this.audience.presence };
  }

  call(call: HolderCall): unknown {
    if (call.action === "type") return this.send(call.text, call.enter);
    if (call.action !== "read")
      throw new Error("This session runs on a terminal, and only an ACP session can do that.");
    this.output.flush();
    return this.screen.text(call.lines);
  }

  private send(text: string, enter: boolean): void {
    if (!this.pty) throw new Error("The session has ended.");
    const typed = enter ? text.replace(/\r?\n/g, "\r") : text;
    const pasted = enter && !SHORT_LINE.test(text) && this.screen.bracketsPastes;
    const bytes = Buffer.from(pasted ? bracketed(typed) : typed);
    if (!this.type(bytes, {})) throw new Error("The program is not reading its input. Attach to see why.");
    if (enter) {
      const written = (): void => this.activity.typed(true);
      this.input.push(Buffer.from("\r"), { gapMs: text ? ENTER_GAP_MS : 0, written });
    }
  }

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
    const ending = this.blameMemory(await endingOf(code, signal, endDescendants(this.id)));
    if (!this.stopping) this.end(ending);
  }

  private end(ending: Omit<Ending, "at">): void {
    if (this.ending) return;
    this.ending = { ...ending, at: Date.now() };
    this.output.flush({ unfinishedToo: true });
    this.audience.end({ op: "ended", ...ending });
    this.changed();
  }
}
