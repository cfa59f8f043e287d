// How an MCP client is told about a machine's endpoint.
export interface McpEndpoint {
  url: string;
  headers: Record<string, string>;
}

/** The JSON that most clients read. */
export function mcpServers(name: string, { url, headers }: McpEndpoint): object {
  return { mcpServers: { [name]: { type: "http", url, headers } } };
}

/** A machine's name and a token hold nothing that a shell would act on; a URL may hold an apostrophe. */
export function claudeMcpCommand(name: string, { url, headers }: McpEndpoint): string {
  const flags = Object.entries(headers).map(([header, value]) => `--header '${header}: ${value}'`);
  return `claude mcp add --transport http ${name} '${url.replaceAll("'", "%27")}' ${flags.join(" ")}`;
}
