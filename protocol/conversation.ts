import type { AgentStatus } from "./agent-status.ts";
import type { Answer, Tool, TranscriptEvent } from "./transcript.ts";

/**
 * A transcript as one reads it: the pieces of a message are joined, a tool call has its latest state, an approval its
 * answer and a turn its latest plan. An entry keeps the `seq` and `at` of its first event, and is replaced when it changes.
 */
export class Conversation {
  readonly entries: TranscriptEvent[] = [];
  /** Where the entries are that a later event may change. */
  private readonly places = new Map<string, number>();

  constructor(events: Iterable<TranscriptEvent> = []) {
    for (const event of events) this.add(event);
  }

  add(event: TranscriptEvent): void {
    const { entries } = this;
    const last = entries.at(-1);
    if ((event.type === "message" || event.type === "thought") && last?.type === event.type) {
      entries[entries.length - 1] = { ...last, text: last.text + event.text };
      return;
    }
    const key = keyOf(event);
    const place = this.places.get(key) ?? -1;
    const earlier = entries[place];
    if (event.type === "answer" && earlier?.type === "approval") {
      const { decision, by, option } = event;
      entries[place] = { ...earlier, answer: { decision, by, option } };
    } else if (earlier) entries[place] = { ...earlier, ...event, seq: earlier.seq, at: earlier.at };
    else {
      if (event.type === "started" || event.type === "ended") this.lapse();
      if (event.type === "prompt") this.places.delete("plan");
      if (key && event.type !== "answer") this.places.set(key, entries.length);
      entries.push(event);
    }
  }

  /** A process that was killed could not say what became of its open calls and questions. */
  private lapse(): void {
    for (const place of this.places.values()) {
      const entry = this.entries[place];
      if (entry?.type === "tool" && entry.status === "running")
        this.entries[place] = { ...entry, status: "unfinished" };
      if (entry?.type === "approval" && !entry.answer)
        this.entries[place] = { ...entry, answer: { decision: "cancelled" } };
    }
    this.places.clear();
  }
}

function keyOf(event: TranscriptEvent): string {
  if (event.type === "tool") return `tool ${event.since} ${event.id}`;
  if (event.type === "approval" || event.type === "answer") return `approval ${event.id}`;
  return event.type === "plan" ? "plan" : "";
}

/** Such as "allowed by phone". */
export function describeAnswer({ decision, by }: Answer): string {
  return by === undefined ? decision : `${decision} by ${by}`;
}

export function describeTurnEnd({ reason, error }: { reason: string; error?: string }): string {
  if (error !== undefined) return `The turn failed: ${error}`;
  if (reason === "end_turn") return "The turn is finished.";
  return reason === "cancelled" ? "The turn was cancelled." : `The turn stopped early: ${reason.replaceAll("_", " ")}.`;
}

/** What a tool call is about to do, in a few words that give nothing of it away. */
export function describeKind({ kind }: Pick<Tool, "kind">): string {
  const words: Partial<Record<Tool["kind"], string>> = {
    read: "read a file",
    edit: "edit a file",
    delete: "delete a file",
    move: "move a file",
    search: "search",
    execute: "run a command",
    fetch: "fetch from the web",
    switch_mode: "change its mode",
  };
  return words[kind] ?? "use a tool";
}

/** Such as "45 s", "12 min" or "3 h 5 min". */
export function describeElapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes < 2) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** What makes a slow agent visible: whom or what it waits for, and for how long. */
export function describeDelay(agent: AgentStatus | undefined, now: number): string | undefined {
  if (!agent || agent.phase === "ready") return undefined;
  const {
    phase,
    since,
    quietSince,
    tools: [tool],
  } = agent;
  if (phase !== "working")
    return `${phase === "waiting" ? "waiting for you" : phase} for ${describeElapsed(now - since)}`;
  if (tool) return `${tool.title}, running for ${describeElapsed(now - Math.max(tool.since, since))}`;
  return quietSince === undefined ? undefined : `silent for ${describeElapsed(now - quietSince)}`;
}
