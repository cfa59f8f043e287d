import { readFileSync } from "node:fs";
import { setImmediate as nextRound } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import {
  type AgentCapabilities,
  type ClientContext,
  type ContentBlock,
  client,
  type InitializeRequest,
  type InitializeResponse,
  type LoadSessionResponse,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type Stream,
} from "@agentclientprotocol/sdk";
import { build } from "../../../platform/build.ts";
import { messageOf } from "../../../platform/errors.ts";
import { attachmentPath, type Prompt } from "../../../state/session-files.ts";
import { clip } from "./clip.ts";
import { type SettingName, Settings } from "./settings.ts";

const AUTH_REQUIRED = -32000;
const MAX_ERROR = 2000;

interface Listeners {
  update(update: SessionUpdate): void;
  ask(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse>;
}

/**
 * One conversation with an agent. The SDK hands over notifications and answers by paths of different lengths, so
 * whatever must follow the updates before it waits for the next round of the event loop.
 */
export class AcpClient {
  readonly settings = new Settings();
  sessionId = "";
  private readonly agent: ClientContext;
  private capabilities: AgentCapabilities = {};
  private isReplaying = false;

  constructor(
    private readonly id: string,
    stream: Stream,
    listeners: Listeners,
  ) {
    this.agent = client({ name: "towline" })
      .onNotification("session/update", ({ params: { update } }) => {
        if (update.sessionUpdate === "config_option_update") this.settings.takeOptions(update.configOptions);
        if (update.sessionUpdate === "current_mode_update") this.settings.take("mode", update.currentModeId);
        if (!this.isReplaying) listeners.update(update);
      })
      .onRequest("session/request_permission", ({ params, signal }) =>
        nextRound().then(() => listeners.ask(params, signal)),
      )
      .connect(stream).agent;
  }

  async initialize(): Promise<void> {
    const clientInfo = { name: "towline", version: build.version };
    const answer = await this.agent.request<InitializeResponse, InitializeRequest>("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
      clientInfo,
    });
    if (answer.protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`it speaks version ${answer.protocolVersion} of ACP, and Towline speaks ${PROTOCOL_VERSION}`);
    this.capabilities = answer.agentCapabilities ?? {};
  }

  async begin(cwd: string): Promise<void> {
    const answer = await this.agent.request("session/new", { cwd, mcpServers: [] });
    this.opened(answer.sessionId, answer);
  }

  /** The history that a load plays back is in the transcript already. */
  async load(cwd: string, sessionId: string): Promise<void> {
    const { loadSession, sessionCapabilities } = this.capabilities;
    if (!loadSession && !sessionCapabilities?.resume) throw new Error("this agent cannot load one");
    const params = { cwd, sessionId, mcpServers: [] };
    this.isReplaying = true;
    const answer = await this.agent.request(loadSession ? "session/load" : "session/resume", params).finally(nextRound);
    this.opened(sessionId, answer ?? {});
  }

  set(setting: SettingName, to: string): Promise<void> {
    return this.settings.set(this.agent, this.sessionId, setting, to);
  }

  /** Gives the stop reason. */
  async prompt({ text, attachments }: Prompt): Promise<string> {
    const files = attachments.map(({ name, file, mimeType }): ContentBlock => {
      const path = attachmentPath(this.id, file);
      return mimeType.startsWith("image/") && this.capabilities.promptCapabilities?.image
        ? { type: "image", mimeType, data: readFileSync(path, "base64") }
        : { type: "resource_link", name, uri: pathToFileURL(path).href };
    });
    const prompt: ContentBlock[] = text ? [{ type: "text", text }, ...files] : files;
    // Some agents go on playing back after they have answered a load.
    this.isReplaying = false;
    const answer = await this.agent.request("session/prompt", { sessionId: this.sessionId, prompt }).finally(nextRound);
    return String(answer.stopReason);
  }

  cancel(): void {
    this.agent.notify("session/cancel", { sessionId: this.sessionId }).catch(() => {});
  }

  private opened(sessionId: string, answer: LoadSessionResponse): void {
    this.sessionId = sessionId;
    this.settings.opened(answer);
  }
}

/** An agent's error with its details, which is where most of them put the cause. */
export function explain(error: unknown): string {
  if (!(error instanceof RequestError)) return messageOf(error);
  const data =
    error.data === undefined ? "" : ` ${typeof error.data === "string" ? error.data : JSON.stringify(error.data)}`;
  const remedy = error.code === AUTH_REQUIRED ? " (sign in with the agent's own command on that machine)" : "";
  return clip(error.message + data, MAX_ERROR) + remedy;
}
