import { claudeMcpCommand, type McpEndpoint, mcpServers } from "../../protocol/mcp-config.ts";

/** How to give tools to Claude Code, and to any client that reads the usual JSON. */
export function mcpConfigLines(name: string, endpoint: McpEndpoint): string[] {
  return [
    `  ${claudeMcpCommand(name, endpoint)}`,
    "",
    "or, in any MCP client's configuration:",
    "",
    `  ${JSON.stringify(mcpServers(name, endpoint))}`,
  ];
}
