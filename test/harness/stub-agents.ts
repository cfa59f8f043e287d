// The ACP agents from npm, each with a model on loopback that follows one script. They talk to nothing else.
import { appendFileSync, existsSync } from "node:fs";
import type { ServerResponse } from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import type { Computer } from "./computer.ts";
import { mockServer } from "./mock-server.ts";
import { findAgent, StubModel } from "./stub-model.ts";
import type { World } from "./world.ts";

export type Move = { text: string } | { command: string };

/** Is given the conversation so far and its newest part, both as text, and whether that part is a tool's result. */
export type Script = (turn: { history: string; prompt: string; ranTool: boolean }) => Move | Promise<Move>;

export interface RealAgent {
  program: string;
  /** Sets the computer up before it is linked. */
  install(world: World, computer: Computer, folder: string, script: Script): Promise<void>;
  /** A mode in which it asks before it runs a command, and another that is not its default. */
  modes: { asking: string; other: string };
}

const agentsFolder = process.env.TOWLINE_TEST_AGENTS ?? "/opt/towline-agents";
const node22 = path.join(agentsFolder, "node22", "node_modules", ".bin");

export function isInstalled({ program }: RealAgent): boolean {
  return findAgent(program) !== undefined && existsSync(node22);
}

function setProfile(computer: Computer, stub: string, env: Record<string, string> = {}): void {
  const PATH = `${node22}:${path.join(agentsFolder, "node_modules", ".bin")}:$PATH`;
  const all = { PATH, HTTPS_PROXY: stub, HTTP_PROXY: stub, NO_PROXY: "127.0.0.1,localhost", ...env };
  appendFileSync(
    computer.path(".profile"),
    Object.entries(all)
      .map(([name, value]) => `export ${name}="${value}"\n`)
      .join(""),
  );
}

function stream(response: ServerResponse, events: object[]): void {
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
}

/** Asks the script, given a conversation's items and a way to tell the model's own. */
function play<Item>(script: Script, items: Item[], isModels: (item: Item) => boolean, resultMark: string) {
  const prompt = JSON.stringify(items.slice(items.findLastIndex(isModels) + 1));
  return script({ history: JSON.stringify(items), prompt, ranTool: prompt.includes(resultMark) });
}

const claude: RealAgent = {
  program: "claude-agent-acp",
  modes: { asking: "default", other: "acceptEdits" },
  async install(world, computer, folder, script) {
    const model = await new StubModel(async ({ history, prompt, toolResult }) => {
      const move = await script({ history, prompt, ranTool: toolResult !== undefined });
      return ["text" in move ? move : { tool: "Bash", input: { command: move.command, description: "Run it" } }];
    }).start(world);
    model.installClaude(computer, [folder]);
    setProfile(computer, model.url);
  },
};

const codex: RealAgent = {
  program: "codex-acp",
  modes: { asking: "read-only", other: "workspace-write" },
  async install(world, computer, _folder, script) {
    let serial = 0;
    const { url } = await mockServer(world, async (request, response) => {
      if (request.method !== "POST" || request.url !== "/v1/responses") return response.writeHead(404).end();
      const { input } = (await json(request)) as { input: { type: string; role?: string }[] };
      const move = await play(
        script,
        input,
        ({ type, role }) => role === "assistant" || type === "function_call",
        "function_call_output",
      );
      const id = `item_${++serial}`;
      const escalated = { sandbox_permissions: "require_escalated", justification: "It writes a file." };
      const item =
        "text" in move
          ? { type: "message", id, role: "assistant", content: [{ type: "output_text", text: move.text }] }
          : {
              type: "function_call",
              id,
              call_id: id,
              name: "exec_command",
              arguments: JSON.stringify({ cmd: move.command, login: false, ...escalated }),
            };
      stream(response, [
        { type: "response.created", response: { id } },
        ...("text" in move
          ? [
              { type: "response.output_item.added", item: { ...item, content: [] } },
              { type: "response.output_text.delta", delta: move.text },
            ]
          : []),
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id } },
      ]);
    });
    const config = `model = "stub"
model_provider = "stub"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.stub]
name = "stub"
base_url = "${url}/v1"
wire_api = "responses"
`;
    computer.folder(".codex", { "config.toml": config });
    setProfile(computer, url);
  },
};

const gemini: RealAgent = {
  program: "gemini",
  modes: { asking: "default", other: "autoEdit" },
  async install(world, computer, folder, script) {
    const { url } = await mockServer(world, async (request, response) => {
      if (request.method !== "POST" || !request.url?.includes(":streamGenerateContent"))
        return response.writeHead(404).end();
      const { contents } = (await json(request)) as { contents: { role: string }[] };
      const move = await play(script, contents, ({ role }) => role === "model", "functionResponse");
      const part = "text" in move ? move : { functionCall: { name: "run_shell_command", args: move } };
      stream(response, [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }]);
    });
    const settings = {
      model: { name: "gemini-2.5-flash" },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
    };
    const trusted = { [folder]: "TRUST_FOLDER" };
    computer.folder(".gemini", {
      "settings.json": JSON.stringify(settings),
      "trustedFolders.json": JSON.stringify(trusted),
    });
    setProfile(computer, url, { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "stub-key" });
  },
};

/** By the name of their kind. */
export const REAL_AGENTS = { "claude-acp": claude, "codex-acp": codex, "gemini-acp": gemini };
