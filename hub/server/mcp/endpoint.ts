// MCP's Streamable HTTP, with each request answered as JSON.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { build } from "../../../platform/build.ts";
import type { TokenKind } from "../../../protocol/api/access.ts";
import { CANCELLED, invalidMessage, isJsonRpcMessage, type JsonRpcMessage } from "../../../protocol/json-rpc.ts";
import { MAX_REQUEST_BYTES } from "../../../protocol/wire.ts";
import { credentialOf, type HttpRoute, type HubRequest, type Reply, readJson } from "../http/route.ts";
import type { Hub } from "../hub.ts";

/** Gives the reply to one request, and never throws. */
export type McpAnswerer = (message: JsonRpcMessage, signal: AbortSignal) => Promise<unknown>;

export interface McpEndpoint {
  path: string;
  access: readonly TokenKind[];
  /** May throw an `HttpError`, before the body is read. */
  answerer(request: HubRequest): McpAnswerer;
}

const SESSION_HEADER = "mcp-session-id";
const MAX_CALL_MS = 15 * 60_000;
/** Clients and proxies give up on a request that is silent for a minute or so; JSON may start with white space. */
const KEEP_ALIVE_MS = 20_000;

/** The answer to `initialize` when the hub gives it itself. */
export const INITIALIZED = {
  protocolVersion: "2025-06-18",
  capabilities: { tools: {} },
  serverInfo: { name: "towline", version: build.version },
};

export function toolResult(text: string, isError: boolean): object {
  return { content: [{ type: "text", text }], isError };
}

export function mcpRoutes({ credentials }: Hub, { path, access, answerer }: McpEndpoint): HttpRoute[] {
  /** Calls in flight by caller and id: clients number their requests alike, and each may cancel only its own. */
  const running = new Map<string, AbortController>();

  async function post(request: HubRequest, response: ServerResponse): Promise<Reply | undefined> {
    const answer = answerer(request);
    const message = await readJson(request, MAX_REQUEST_BYTES);
    if (!isJsonRpcMessage(message)) return { status: 400, json: invalidMessage(message) };
    const credential = credentialOf(request);
    const keyOf = (id: unknown): string =>
      `${credential.id} ${request.raw.headers[SESSION_HEADER]} ${JSON.stringify(id)}`;
    if (message.id === undefined || message.method === undefined) {
      if (message.method === CANCELLED) running.get(keyOf(message.params?.requestId))?.abort();
      return { status: 202 };
    }

    const key = keyOf(message.id);
    const call = new AbortController();
    const abort = (): void => call.abort();
    const headers = message.method === "initialize" ? { [SESSION_HEADER]: randomUUID() } : undefined;
    let waited = 0;
    const keepAlive = setInterval(() => {
      if (!response.headersSent)
        response.writeHead(200, { ...headers, "content-type": "application/json", "x-accel-buffering": "no" });
      response.write(" ");
      waited += KEEP_ALIVE_MS;
      if (waited >= MAX_CALL_MS) abort();
    }, KEEP_ALIVE_MS);
    running.set(key, call);
    const release = credentials.hold(credential, abort);
    // Nothing can resume a call, so one whose client has gone is cancelled.
    response.once("close", abort);
    const json = await answer(message, call.signal);
    response.off("close", abort);
    release();
    clearInterval(keepAlive);
    if (running.get(key) === call) running.delete(key);
    if (!response.headersSent) return { json, headers };
    response.end(JSON.stringify(json));
    return undefined;
  }

  return [
    { path, access, method: "POST", handle: post },
    { path, access, method: "GET", handle: () => ({ status: 405, headers: { allow: "POST, DELETE" } }) },
    { path, access, method: "DELETE", handle: () => ({ status: 204 }) },
  ];
}
