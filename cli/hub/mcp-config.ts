import { shellWord } from "../../platform/text.ts";

export interface McpEndpoint {
  url: string;
  headers: Record<string, string>;
}

/** How to give a machine's tools to Claude Code, and to any client that reads the usual JSON. */
export function mcpConfigLines(name: string, { url, headers }: McpEndpoint): string[] {
  const flags = Object.entries(headers).map(([header, value]) => `--header ${shellWord(`${header}: ${value}`)}`);
  return [
    `  claude mcp add --transport http ${shellWord(name)} ${shellWord(url)} ${flags.join(" ")}`,
    "",
    "or, in any MCP client's configuration:",
    "",
    `  ${JSON.stringify({ mcpServers: { [name]: { type: "http", url, headers } } })}`,
  ];
}
