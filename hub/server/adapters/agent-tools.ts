// A part of the API as MCP tools, with which one agent starts and messages others.
import { messageOf } from "../../../platform/errors.ts";
import { AGENT_TOOLS } from "../../../protocol/api/access.ts";
import { describeMethods } from "../../../protocol/api/methods.ts";
import { type JsonRpcMessage, RPC_ERROR, rpcError } from "../../../protocol/json-rpc.ts";
import { callerOf } from "../api.ts";
import type { HubRequest } from "../http/route.ts";
import { INITIALIZED, type McpAnswerer, toolResult } from "../mcp/endpoint.ts";
import type { CallMethod } from "./call-method.ts";

const toolName = (method: string): string => method.replaceAll(".", "_");

export function agentTools(callMethod: CallMethod): (request: HubRequest) => McpAnswerer {
  const listTools = (): object[] =>
    describeMethods()
      .filter(({ name }) => Object.hasOwn(AGENT_TOOLS, name))
      .map(({ name, params, access }) => ({
        name: toolName(name),
        description: AGENT_TOOLS[name],
        inputSchema: params ?? { type: "object" },
        annotations: { readOnlyHint: access.includes("viewer") },
      }));

  async function callTool(request: HubRequest, { params }: JsonRpcMessage, signal: AbortSignal): Promise<object> {
    const method = Object.keys(AGENT_TOOLS).find((name) => toolName(name) === params?.name);
    if (!method)
      return toolResult(
        `There is no such tool. The tools are: ${Object.keys(AGENT_TOOLS).map(toolName).join(", ")}.`,
        true,
      );
    try {
      return toolResult(
        JSON.stringify((await callMethod(method, params?.arguments, callerOf(request), signal)) ?? { ok: true }),
        false,
      );
    } catch (error) {
      return toolResult(messageOf(error), true);
    }
  }

  return (request) => async (message, signal) => {
    const answer = (result: object): object => ({ jsonrpc: "2.0", id: message.id, result });
    if (message.method === "initialize") return answer(INITIALIZED);
    if (message.method === "ping") return answer({});
    if (message.method === "tools/list") return answer({ tools: listTools() });
    if (message.method === "tools/call") return answer(await callTool(request, message, signal));
    return rpcError(message.id, RPC_ERROR.unknownMethod, "Method not found");
  };
}
