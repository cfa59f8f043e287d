// A bundle apart, so that a terminal's holder never loads ACP.

import { mkdirSync } from "node:fs";
import { messageOf } from "../../../platform/errors.ts";
import { tunable, withDeadline } from "../../../platform/time.ts";
import type { AgentStatus, Sent, Steering } from "../../../protocol/agent-status.ts";
import type { Ending } from "../../../protocol/api/sessions.ts";
import { describeElapsed } from "../../../protocol/conversation.ts";
import type { NewEvent } from "../../../protocol/transcript.ts";
import { type AgentMemory, agentMemory, type Prompt, sessionPath } from "../../../state/session-files.ts";
import { briefed } from "../briefing.ts";
import { endingOf } from "../holder/exit.ts";
import { watchMemory } from "../holder/memory-watch.ts";
import type { AgentLaunch, HolderCall, Launch, Program, ProgramStatus } from "../holder-protocol.ts";
import { JournalWriter } from "../journal.ts";
import { AcpClient, explain } from "./acp-client.ts";
import { AgentProcess } from "./agent-process.ts";
import { clip } from "./clip.ts";
import { Narrator } from "./narrator.ts";
import { PromptQueue } from "./prompt-queue.ts";
import { Questions } from "./questions.ts";
import { SETTING_NAMES } from "./settings.ts";

const START_MS = tunable("TOWLINE_AGENT_START_MS", 5 * 60_000);
const QUIET_MS = tunable("TOWLINE_AGENT_QUIET_MS", 30_000);

export interface Holder {
  id: string;
  /** The status may have changed. */
  changed(): void;
  /** The journal has grown. */
  wrote(): void;
  endProcesses(program?: number): Promise<void>;
}

/** An ACP agent, its turns and its questions. No turn has a deadline: a long one is shown, and never ended by us. */
export class AgentSession implements Program {
  private readonly journal: JournalWriter;
  private readonly narrator = new Narrator((event) => this.record(event));
  private readonly questions: Questions;
  private readonly queue: PromptQueue;
  private readonly process: AgentProcess;
  private readonly client: AcpClient;
  private readonly memory: AgentMemory;
  private remembered = { text: "", written: Promise.resolve() };
  private phase: Exclude<AgentStatus["phase"], "waiting"> = "starting";
  private shown = { phase: "", since: 0 };
  private heard = Date.now();
  private readonly quietTimer = setTimeout(() => this.holder.changed(), QUIET_MS + 10);
  private turn?: Prompt;
  private needsBriefing = false;
  /** Why queued messages wait for a person: they were not written for the agent as it is now. */
  private hindrance?: string;
  private ending?: Ending;
  /** Nothing is written after the session's last event. */
  private isClosed = false;
  private stopping?: Promise<void>;

  constructor(
    private readonly holder: Holder,
    private readonly launch: Launch & { acp: AgentLaunch },
  ) {
    const { id } = holder;
    const { mode, model, link } = launch.acp;
    mkdirSync(sessionPath(id), { recursive: true, mode: 0o700 });
    this.memory = { mode, model, ...agentMemory(id).read().state };
    this.queue = new PromptQueue(this.memory.queue);
    this.journal = new JournalWriter(id, holder.wrote);
    this.questions = new Questions({ id, link, dir: launch.dir }, (event) => this.record(event));
    this.record({ type: "started", again: launch.acp.again });
    const blameMemory = watchMemory(launch.memoryGroup);
    this.process = new AgentProcess(launch, {
      junk: (line) => this.narrator.junk(line),
      broken: (reason) => this.fail(reason),
    });
    this.client = new AcpClient(id, this.process.stream, {
      update: (update) => {
        this.hear();
        this.narrator.update(update);
        if (update.sessionUpdate === "config_option_update" || update.sessionUpdate === "current_mode_update")
          void this.remember();
      },
      ask: async ({ toolCall, options }, withdrawn) =>
        this.phase === "cancelling" || this.stopping
          ? { outcome: { outcome: "cancelled" } }
          : this.questions.ask(this.narrator.tools.update(toolCall), options, withdrawn).finally(() => this.hear()),
    });
    void this.process.exited.then(async ({ code, signal }) => {
      if (this.stopping) return;
      const ending = blameMemory(await endingOf(code, signal, holder.endProcesses()));
      if (!this.stopping) this.end(ending, true);
    });
    withDeadline(this.open(), START_MS, `it did not answer within ${describeElapsed(START_MS)}`).catch(
      (error: unknown) => this.fail(`could not be started: ${explain(error)}`),
    );
  }

  get status(): ProgramStatus {
    const { ending, narrator, heard } = this;
    if (ending) return { state: "ended", ending, viewers: [] };
    const notice = this.questions.oldest?.title ?? this.hindrance;
    const phase = notice === undefined ? this.phase : "waiting";
    if (phase !== this.shown.phase) this.shown = { phase, since: Date.now() };
    const agent: AgentStatus = {
      phase,
      since: this.shown.since,
      quietSince: phase === "working" && Date.now() - heard >= QUIET_MS ? heard : undefined,
      tools: narrator.tools.running,
      queue: this.queue.summary,
      context: narrator.context,
      ...this.client.settings.values,
    };
    const state = phase === "waiting" ? "attention" : phase === "ready" ? "idle" : "working";
    return { state, notice, agent, pid: this.process.pid, title: narrator.title, viewers: [] };
  }

  async call(call: HolderCall): Promise<unknown> {
    if (this.ending || this.stopping) throw new Error("The session has ended.");
    if (call.action === "read" || call.action === "type")
      throw new Error("An ACP session has no terminal. Read it with: towline session log ID");
    try {
      return await (call.action === "prompt" ? this.take(call.prompt, call.interrupt) : this.steer(call, call.by));
    } finally {
      this.holder.changed();
    }
  }

  stop(reason?: string): Promise<void> {
    this.stopping ??= this.holder.endProcesses(this.process.pid).then(() => {
      if (reason !== undefined) this.end({ reason }, false);
      this.journal.flush();
    });
    return this.stopping;
  }

  private async open(): Promise<void> {
    const { client, memory, launch } = this;
    await client.initialize();
    const wanted = { ...memory };
    const problems: string[] = [];
    if (memory.conversation !== undefined) {
      await client.load(launch.dir, memory.conversation).catch((error: unknown) => {
        const failure = `The conversation was not taken up (${explain(error)}), so the agent`;
        this.needsBriefing = Boolean(memory.moved);
        if (memory.moved) this.record({ type: "notice", level: "info", text: `${failure} is handed the transcript.` });
        else problems.push(`${failure} begins a new one.`);
      });
    }
    if (client.sessionId === "") await client.begin(launch.dir);
    // The model comes first, since the modes on offer may depend on it.
    for (const setting of SETTING_NAMES.toReversed()) {
      const to = wanted[setting];
      await (to === undefined ? undefined : client.set(setting, to))?.catch((error: unknown) => {
        if (!launch.acp.again) throw error;
        problems.push(`The ${setting} "${to}" was not applied again. ${explain(error)}`);
      });
    }
    for (const text of problems) this.record({ type: "notice", level: "warning", text });
    this.hindrance = problems[0];
    this.phase = "ready";
    this.advance();
  }

  private async take(prompt: Prompt, interrupt: boolean): Promise<Sent> {
    if (this.queue.add(prompt, interrupt)) {
      if (interrupt) this.cancel(prompt.by);
      this.hindrance = undefined;
      this.advance();
      await this.remember();
    }
    return { message: prompt.id, queued: this.queue.has(prompt.id) };
  }

  private async steer(steering: Steering, by: string): Promise<void> {
    if (steering.action === "cancel") return this.cancel(by);
    if (steering.action === "answer")
      return this.questions.answer(steering.approval, steering.allow, steering.option, by);
    if (steering.action === "unqueue") this.queue.remove(steering.message);
    else {
      const { setting, to } = steering;
      if (this.phase === "starting") throw new Error("The agent is still starting. Try again in a moment.");
      await this.client.set(setting, to).catch((error: unknown) => Promise.reject(new Error(explain(error))));
      this.record({ type: "notice", level: "info", text: `${by} set the ${setting} to ${to}.` });
      if (setting === "mode") this.hindrance = undefined;
      this.advance();
    }
    await this.remember();
  }

  private cancel(by: string): void {
    if (this.turn) {
      this.phase = "cancelling";
      this.client.cancel();
    }
    this.questions.cancelAll(by);
  }

  private advance(): void {
    this.holder.changed();
    const prompt = this.phase === "ready" && !this.hindrance && !this.stopping ? this.queue.next() : undefined;
    if (!prompt) return;
    this.turn = prompt;
    this.phase = "working";
    this.memory.conversation = this.client.sessionId;
    this.hear();
    this.process.beginTurn();
    this.record({ type: "prompt", ...prompt });
    const told = this.needsBriefing ? briefed(this.holder.id, prompt) : prompt;
    this.needsBriefing = this.memory.moved = false;
    void this.remember();
    void this.client
      .prompt(told)
      .then(
        (reason) => this.endTurn({ reason }),
        (error: unknown) =>
          this.endTurn(
            this.phase === "cancelling" ? { reason: "cancelled" } : { reason: "error", error: explain(error) },
          ),
      )
      .then(() => this.advance());
  }

  private endTurn(outcome: { reason: string; error?: string }): void {
    // What an agent has left running in the background may still be asking when its turn ends well.
    if (outcome.reason !== "end_turn") this.questions.cancelAll();
    this.narrator.endTurn(this.questions.calls);
    const last = !this.ending && this.queue.summary.length === 0;
    if (this.turn) this.record({ type: "turn", prompt: this.turn.id, ...outcome, last });
    this.turn = undefined;
    this.phase = "ready";
  }

  private hear(): void {
    this.heard = Date.now();
    this.quietTimer.refresh();
    this.holder.changed();
  }

  private record(event: NewEvent): void {
    if (this.isClosed) return;
    this.journal.add(event);
    this.holder.changed();
  }

  /** Settles once the state as it is now is on disk, also when an earlier call began that write. */
  private remember(): Promise<void> {
    const { memory, client } = this;
    if (this.phase !== "starting" && !this.hindrance)
      for (const setting of SETTING_NAMES) memory[setting] = client.settings.values[setting]?.current;
    const text = JSON.stringify(memory);
    if (text === this.remembered.text) return this.remembered.written;
    const written = agentMemory(this.holder.id)
      .update((stored) => void Object.assign(stored, memory))
      .catch((error: unknown) => console.error(`session ${this.holder.id}: ${messageOf(error)}`));
    this.remembered = { text, written };
    return written;
  }

  private fail(reason: string): void {
    this.stopping ??= this.holder.endProcesses(this.process.pid).then(() => this.end({ reason }, true));
  }

  private end(ending: Omit<Ending, "at">, byItself: boolean): void {
    if (this.ending) return;
    const stderr = this.process.stderr.trim();
    const reason =
      this.phase === "starting" && ending.code !== undefined ? `${ending.reason} while starting` : ending.reason;
    this.ending = { ...ending, reason: clip(reason, 2000), at: Date.now() };
    this.endTurn(byItself ? { reason: "error", error: "the agent is gone" } : { reason: "cancelled" });
    if (byItself && stderr)
      this.record({ type: "notice", level: "warning", text: "The agent's last output on stderr:", detail: stderr });
    for (const { text } of this.memory.queue)
      this.record({ type: "notice", level: "warning", text: "A queued message was never sent.", detail: text });
    this.isClosed = true;
    this.journal.flush();
    this.holder.changed();
  }
}
