// Each machine's MCP endpoint, over Streamable HTTP. Messages are carried to the machine as they are, so a machine
// can learn a tool without a new hub.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { build } from "../../platform/build.ts";
import { messageOf } from "../../platform/errors.ts";
import {
  CANCELLED,
  invalidMessage,
  isJsonRpcMessage,
  type JsonRpcMessage,
  RPC_ERROR,
  rpcError,
} from "../../protocol/json-rpc.ts";
import { CAPABILITY, MAX_REQUEST_BYTES } from "../../protocol/wire.ts";
import { credentialOf, HttpError, type HttpRoute, type HubRequest, type Reply, readJson } from "./http/route.ts";
import type { Feature, Hub } from "./hub.ts";
import { grantOf } from "./machines/grants.ts";

const SESSION_HEADER = "mcp-session-id";
const MAX_CALL_MS = 15 * 60_000;
/** Clients and proxies give up on a request that is silent for a minute or so; JSON may start with white space. */
const KEEP_ALIVE_MS = 20_000;
const OFFLINE_PROTOCOL = "2025-06-18";

export function mcpPath(machine: string): string {
  return `/mcp/hosts/${machine}`;
}

export function mcpFeature({ machines, credentials }: Hub): Feature {
  /** Calls in flight by caller and id: clients number their requests alike, and each may cancel only its own. */
  const running = new Map<string, AbortController>();

  function machineOf(request: HubRequest): string {
    const name = request.params.id ?? "";
    const { kind, subject } = credentialOf(request);
    if (kind === "mcp" && subject !== name)
      throw new HttpError(401, `This token is for another machine. Make one with: towline hub mcp NAME`);
    if (!machines.has(name)) throw new HttpError(404, "No machine has that name. List them with: towline hub machines");
    return name;
  }

  async function post(request: HubRequest, response: ServerResponse): Promise<Reply | undefined> {
    const name = machineOf(request);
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
    const json = await forward(name, message, call.signal);
    response.off("close", abort);
    release();
    clearInterval(keepAlive);
    if (running.get(key) === call) running.delete(key);
    if (!response.headersSent) return { json, headers };
    response.end(JSON.stringify(json));
    return undefined;
  }

  async function forward(name: string, message: JsonRpcMessage, signal: AbortSignal): Promise<unknown> {
    const { id, method } = message;
    let connected = false;
    try {
      const connection = await machines.connection(name);
      connected = true;
      const refusal = method === "tools/call" ? refuseUngranted(name) : undefined;
      if (refusal) return { jsonrpc: "2.0", id, result: { content: [{ type: "text", text: refusal }], isError: true } };
      const reply = await connection.use((host) => host.mcp(message, { signal }));
      const tools = method === "tools/list" ? (reply as { result?: unknown } | undefined)?.result : undefined;
      if (tools) machines.update(name, { tools });
      return reply ?? rpcError(id, RPC_ERROR.server, `The machine "${name}" gave no answer.`);
    } catch (error) {
      if (signal.aborted) return rpcError(id, RPC_ERROR.cancelled, "The call was cancelled.");
      const result = machines.has(name) ? offlineResult(name, message) : undefined;
      if (result) return { jsonrpc: "2.0", id, result };
      const lost = `The connection to "${name}" was lost during the call, which may or may not have taken effect (${messageOf(error)}).`;
      return rpcError(id, RPC_ERROR.server, connected ? lost : messageOf(error));
    }
  }

  function refuseUngranted(name: string): string | undefined {
    const machine = machines.get(name);
    if (machine.capabilities.includes(CAPABILITY.ceiling) || grantOf(machine).scopes.length > 0) return undefined;
    return `Refused: this machine sets no limits of its own, so it is granted nothing until the hub's owner runs: towline hub grant ${name} SCOPE…`;
  }

  /** A client that starts while the machine sleeps still learns its tools. */
  function offlineResult(name: string, { method }: JsonRpcMessage): unknown {
    if (method === "tools/list") return machines.get(name).tools;
    if (method !== "initialize") return undefined;
    return {
      protocolVersion: OFFLINE_PROTOCOL,
      capabilities: { tools: {} },
      serverInfo: { name: "towline", version: build.version },
    };
  }

  const route = { path: mcpPath(":id"), access: ["mcp", "owner"] } as const;
  const routes: HttpRoute[] = [
    { ...route, method: "POST", handle: post },
    { ...route, method: "GET", handle: () => ({ status: 405, headers: { allow: "POST, DELETE" } }) },
    { ...route, method: "DELETE", handle: () => ({ status: 204 }) },
  ];
  return { routes };
}
