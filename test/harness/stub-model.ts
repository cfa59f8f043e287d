// A real coding agent, and a model for it on loopback that says what the test tells it to.
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { json } from "node:stream/consumers";
import type { Computer } from "./computer.ts";
import { mockServer } from "./mock-server.ts";
import type { World } from "./world.ts";

const agentPrograms = path.join(process.env.TOWLINE_TEST_AGENTS ?? "/opt/towline-agents", "node_modules", ".bin");

/** Where an agent that was installed from npm for the tests is, or `undefined`. */
export function findAgent(name: string): string | undefined {
  const program = path.join(agentPrograms, name);
  return existsSync(program) ? program : undefined;
}

export type Block = { text: string } | { tool: string; input: object };

export interface Turn {
  /** All the text of the conversation so far. */
  history: string;
  /** The text that has been added since the model last spoke. */
  prompt: string;
  /** What the last tool call gave, when that is what the model is to answer. */
  toolResult?: string;
}

interface Message {
  role: string;
  content: string | { type: string; text?: string; content?: Message["content"] }[];
}

const KEY = "stub-key-00000000000000000000";

/** Speaks enough of Anthropic's Messages API for Claude Code and its ACP adapter. */
export class StubModel {
  url = "";
  /** The turns that `reply` was asked for. An agent's side requests, which offer no tools, are not among them. */
  readonly turns: Turn[] = [];
  private serial = 0;

  constructor(public reply: (turn: Turn) => Block[] | Promise<Block[]>) {}

  async start(world: World): Promise<this> {
    const { url } = await mockServer(world, async (request, response) => {
      if (request.method !== "POST" || request.url?.split("?")[0] !== "/v1/messages")
        return response.writeHead(404).end();
      const body = (await json(request).catch(() => undefined)) as {
        model: string;
        messages: Message[];
        tools?: unknown[];
        stream?: boolean;
      };
      if (!body) return response.destroy();
      const blocks = body.tools?.length ? await this.answer(body.messages) : [{ text: "ok" }];
      const message = this.message(body.model, blocks);
      if (!body.stream)
        return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(message));
      const events = eventsOf(message).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
    });
    this.url = url;
    return this;
  }

  /**
   * Sets a computer up as that of someone who uses Claude Code: on the login PATH, past its first-run questions, with
   * `folders` trusted, asking before it acts. It talks to this model and to nothing else. Call it before the computer is linked.
   */
  installClaude(computer: Computer, folders: string[]): void {
    const env = {
      PATH: `${agentPrograms}:$PATH`,
      ANTHROPIC_BASE_URL: this.url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      DISABLE_AUTOUPDATER: "1",
      // Whatever it would still send elsewhere comes here, and is refused.
      HTTPS_PROXY: this.url,
      NO_PROXY: "127.0.0.1,localhost",
    };
    const profile = Object.entries(env).map(([name, value]) => `export ${name}="${value}"\n`);
    writeFileSync(computer.path(".profile"), profile.join(""), { flag: "a" });
    const settings = {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      theme: "dark",
      customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
      projects: Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
    };
    writeFileSync(computer.path(".claude.json"), JSON.stringify(settings));
    computer.folder(".claude", { "settings.json": JSON.stringify({ permissions: { defaultMode: "default" } }) });
  }

  private answer(messages: Message[]): Block[] | Promise<Block[]> {
    const added = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const parts = added.flatMap(({ content }) => (typeof content === "string" ? [] : content));
    const result = parts.find(({ type }) => type === "tool_result");
    const textIn = (some: Message[]) => some.map(({ content }) => textOf(content)).join("\n");
    const turn = {
      history: textIn(messages),
      prompt: textIn(added),
      toolResult: result && textOf(result.content ?? ""),
    };
    this.turns.push(turn);
    return this.reply(turn);
  }

  private message(model: string, blocks: Block[]) {
    return {
      id: `msg_${++this.serial}`,
      type: "message",
      role: "assistant",
      model,
      content: blocks.map((block) =>
        "text" in block
          ? { type: "text", text: block.text }
          : { type: "tool_use", id: `toolu_${++this.serial}`, name: block.tool, input: block.input },
      ),
      stop_reason: blocks.some((block) => "tool" in block) ? "tool_use" : "end_turn",
      usage: { input_tokens: 10, output_tokens: 10 },
    };
  }
}

function textOf(content: Message["content"]): string {
  return typeof content === "string"
    ? content
    : content.map((part) => part.text ?? textOf(part.content ?? "")).join("\n");
}

function eventsOf(message: ReturnType<StubModel["message"]>) {
  const { content, stop_reason, usage } = message;
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...content.flatMap((block, index) => {
      const [empty, delta] =
        block.type === "text"
          ? [{ text: "" }, { type: "text_delta", text: block.text }]
          : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
}
