import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  type Tool as ListedTool,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { build } from "../../platform/build.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Permissions } from "../../state/permissions.ts";
import { auditedCall } from "./audited.ts";
import type { Tool } from "./tool.ts";
import { TOOLS } from "./tools/index.ts";

export interface ToolHost {
  log: Log;
  permissions(): Permissions;
}

/** One link's MCP server. Every call is checked, and recorded with its outcome. */
export function createMcpServer(host: ToolHost): Server {
  // The SDK wants a JSON Schema validator only for asking the client questions, which this server never does.
  const jsonSchemaValidator = {
    getValidator: (): never => {
      throw new Error("This server asks its clients nothing.");
    },
  };
  const server = new Server(
    { name: "towline", version: build.version },
    { capabilities: { tools: {} }, jsonSchemaValidator },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: TOOLS.map(listing) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
    callTool(host, params.name, params.arguments ?? {}, signal),
  );
  return server;
}

function listing({ name, description, annotations, input }: Tool): ListedTool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, { io: "input" });
  return {
    name,
    title: annotations.title,
    description,
    annotations,
    inputSchema: inputSchema as ListedTool["inputSchema"],
  };
}

async function callTool(
  host: ToolHost,
  name: string,
  args: Record<string, unknown>,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const permissions = host.permissions();
  const tool = TOOLS.find((known) => known.name === name);
  // Nothing says what an argument of an unknown name holds.
  const unlogged = Object.keys(args).filter((key) => !tool?.input.shape[key] || tool.unlogged?.includes(key));
  const record = auditedCall(permissions.link.sandboxId, name, args, host.log, unlogged);
  try {
    if (!tool)
      throw new Error(
        `There is no tool "${name.slice(0, 100)}". The tools are: ${TOOLS.map((known) => known.name).join(", ")}.`,
      );
    const input = tool.input.safeParse(args);
    if (!input.success)
      throw new Error(`The arguments of ${name} are not valid:\n${z.prettifyError(input.error).slice(0, 2000)}`);
    const output = await tool.run(input.data, { permissions, signal, log: host.log, recordStart: record.start });
    record.end(signal.aborted ? "cancelled" : undefined);
    return { content: typeof output === "string" ? [{ type: "text", text: output }] : output, isError: false };
  } catch (error) {
    record.end(error);
    return { content: [{ type: "text", text: messageOf(error) }], isError: true };
  }
}
