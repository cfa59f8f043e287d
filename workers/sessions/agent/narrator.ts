import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { AgentStatus } from "../../../protocol/agent-status.ts";
import type { NewEvent } from "../../../protocol/transcript.ts";
import { clip } from "./clip.ts";
import { ToolCalls, textOf } from "./tool-calls.ts";

/** A longer piece of a message becomes several events. */
const PIECE = /.{1,65536}/gsu;
const MAX_LINE = 1000;
const MAX_STEPS = 500;
const SHOWN_JUNK = 5;

/** Puts what an agent says into the transcript's events. */
export class Narrator {
  readonly tools: ToolCalls;
  title?: string;
  context?: AgentStatus["context"];
  private junkLines = 0;
  private messageId?: string;

  constructor(private readonly record: (event: NewEvent) => void) {
    this.tools = new ToolCalls(record);
  }

  update(update: SessionUpdate): void {
    const { sessionUpdate: kind } = update;
    if (kind === "agent_message_chunk") this.say("message", textOf(update.content), update.messageId);
    else if (kind === "agent_thought_chunk") this.say("thought", textOf(update.content), update.messageId);
    else if (kind === "tool_call" || kind === "tool_call_update") {
      this.messageId = undefined;
      this.tools.update(update);
    } else if (kind === "plan") {
      const steps = update.entries.slice(0, MAX_STEPS);
      this.record({
        type: "plan",
        steps: steps.map(({ content, status }) => ({ text: clip(content, MAX_LINE), status })),
      });
    } else if (kind === "notice") {
      const detail = clip(update.description ?? "", MAX_LINE) || undefined;
      this.record({
        type: "notice",
        level: update.severity === "info" ? "info" : "warning",
        text: clip(update.title, MAX_LINE),
        detail,
      });
    } else if (kind === "usage_update") this.context = { used: update.used, size: update.size };
    else if (kind === "session_info_update" && update.title !== undefined) this.title = update.title?.slice(0, 200);
  }

  junk(line: string): void {
    if (++this.junkLines <= SHOWN_JUNK)
      this.record({
        type: "notice",
        level: "warning",
        text: "The agent printed a line that is not ACP.",
        detail: clip(line, MAX_LINE),
      });
  }

  endTurn(waiting: string[]): void {
    this.tools.endTurn(waiting);
    const unshown = this.junkLines - SHOWN_JUNK;
    if (unshown > 0)
      this.record({ type: "notice", level: "warning", text: `Further lines that were not ACP: ${unshown}.` });
    this.junkLines = 0;
    this.messageId = undefined;
  }

  private say(type: "message" | "thought", text: string, messageId?: string | null): void {
    const id = messageId ? `${type} ${messageId}` : undefined;
    const follows = id && this.messageId?.startsWith(type) && id !== this.messageId;
    this.messageId = id;
    for (const piece of (follows ? `\n\n${text}` : text).match(PIECE) ?? []) this.record({ type, text: piece });
  }
}
