import type { AgentStatus } from "../../../protocol/agent-status.ts";
import type { Prompt } from "../../../state/session-files.ts";

const MAX_QUEUED = 100;
const KEPT_IDS = 1000;
const SHOWN_TEXT = 200;

/** The messages that wait for their turn. */
export class PromptQueue {
  private readonly seen: Set<string>;

  /** `waiting` is changed in place. */
  constructor(private readonly waiting: Prompt[]) {
    this.seen = new Set(waiting.map(({ id }) => id));
  }

  get summary(): AgentStatus["queue"] {
    return this.waiting.map(({ id, text, by }) => ({ id, by, text: text.slice(0, SHOWN_TEXT) }));
  }

  has(id: string): boolean {
    return this.waiting.some((prompt) => prompt.id === id);
  }

  /** False for a message that has come before, as when a sender tries again. */
  add(prompt: Prompt, first: boolean): boolean {
    if (this.seen.has(prompt.id)) return false;
    if (this.waiting.length >= MAX_QUEUED)
      throw new Error(`${MAX_QUEUED} messages wait for this agent. Let it catch up.`);
    this.seen.add(prompt.id);
    if (this.seen.size > KEPT_IDS) this.seen.delete(this.seen.values().next().value ?? "");
    this.waiting.splice(first ? 0 : this.waiting.length, 0, prompt);
    return true;
  }

  next(): Prompt | undefined {
    return this.waiting.shift();
  }

  remove(id: string): void {
    const index = this.waiting.findIndex((prompt) => prompt.id === id);
    if (index < 0) throw new Error("That message is not in the queue. Its turn may have begun.");
    this.waiting.splice(index, 1);
  }
}
