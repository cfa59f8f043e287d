// Each machine's MCP endpoint. Messages are carried to the machine as they are, so a machine can learn a tool
// without a new hub.
import { messageOf } from "../../../platform/errors.ts";
import { type JsonRpcMessage, RPC_ERROR, rpcError } from "../../../protocol/json-rpc.ts";
import { CAPABILITY, mcpPath } from "../../../protocol/wire.ts";
import { credentialOf, HttpError } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { grantOf } from "../machines/grants.ts";
import type { Machines } from "../machines/machines.ts";
import { INITIALIZED, type McpEndpoint, toolResult } from "./endpoint.ts";

export function machineEndpoint({ machines }: Hub): McpEndpoint {
  return {
    path: mcpPath(":id"),
    access: ["mcp", "owner"],
    answerer(request) {
      const name = request.params.id ?? "";
      const { kind, subject } = credentialOf(request);
      if (kind === "mcp" && subject !== name)
        throw new HttpError(401, "This token is for another machine. Make one with: towline hub mcp NAME");
      if (!machines.has(name))
        throw new HttpError(404, "No machine has that name. List them with: towline hub machines");
      return (message, signal) => forwardMcp(machines, name, message, signal);
    },
  };
}

export async function forwardMcp(
  machines: Machines,
  name: string,
  message: JsonRpcMessage,
  signal?: AbortSignal,
): Promise<unknown> {
  const { id, method } = message;
  let connected = false;
  try {
    const connection = await machines.connection(name);
    connected = true;
    const refusal = method === "tools/call" ? refuseUngranted(machines, name) : undefined;
    if (refusal) return { jsonrpc: "2.0", id, result: toolResult(refusal, true) };
    const reply = await connection.use((host) => host.mcp(message, { signal }));
    const tools = method === "tools/list" ? (reply as { result?: unknown } | undefined)?.result : undefined;
    if (tools) machines.update(name, { tools });
    return reply ?? rpcError(id, RPC_ERROR.server, `The machine "${name}" gave no answer.`);
  } catch (error) {
    if (signal?.aborted) return rpcError(id, RPC_ERROR.cancelled, "The call was cancelled.");
    // A client that starts while the machine sleeps still learns its tools.
    const known = method === "tools/list" && machines.has(name) ? machines.get(name).tools : undefined;
    const result = method === "initialize" ? INITIALIZED : known;
    if (result) return { jsonrpc: "2.0", id, result };
    const lost = `The connection to "${name}" was lost during the call, which may or may not have taken effect (${messageOf(error)}).`;
    return rpcError(id, RPC_ERROR.server, connected ? lost : messageOf(error));
  }
}

function refuseUngranted(machines: Machines, name: string): string | undefined {
  const machine = machines.get(name);
  if (machine.capabilities.includes(CAPABILITY.ceiling) || grantOf(machine).scopes.length > 0) return undefined;
  return `Refused: this machine sets no limits of its own, so it is granted nothing until the hub's owner runs: towline hub grant ${name} SCOPE…`;
}
