import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { pino } from "pino";
import type { PushedScopes } from "../../protocol/host-contract.ts";
import { SCOPES } from "../../protocol/scopes.ts";
import type { Link } from "../../state/device.ts";
import { Permissions } from "../../state/permissions.ts";
import { createMcpServer } from "../../workers/device/mcp-server.ts";
import { CallTransport } from "../../workers/device/mcp-transport.ts";

export const ALL_ON: PushedScopes = Object.fromEntries(SCOPES.map((scope) => [scope, "on"]));

/** A link to an intentic sandbox, or with `ours` to a Towline hub. */
export function linkWith(scopes: readonly string[], roots: string[], ours = true): Link {
  const hub = { sandboxId: "hub", url: "http://127.0.0.1:1", token: "token", id: "laptop" };
  return { ...hub, ceiling: { scopes: [...scopes], roots }, towline: ours ? { id: "hub" } : undefined };
}

/** A new folder in the test's own home, with files in it. */
export function scratchFolder(files: Record<string, string | Uint8Array> = {}): string {
  const folder = realpathSync(mkdtempSync(path.join(homedir(), "scratch-")));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

/** The device's MCP server in this process. `text` is the result's first part, and `note` the remark after it. */
export function toolsFor(roots: string[], scopes: readonly string[] = ["read", "write"], pushed = ALL_ON) {
  const transport = new CallTransport();
  const permissions = () => new Permissions(linkWith(scopes, roots), pushed);
  void createMcpServer({ log: pino({ enabled: false }), permissions }).connect(transport);
  return async (name: string, args: object = {}, signal?: AbortSignal) => {
    const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
    const { result, error } = (await transport.call(message, (cancel) =>
      signal?.addEventListener("abort", cancel),
    )) as {
      result?: { content: { text?: string; data?: string; mimeType?: string }[]; isError: boolean };
      error?: { message: string };
    };
    const content = result?.content ?? [{ text: error.message }];
    return { text: content[0].text, note: content[1]?.text, isError: result?.isError ?? true, content };
  };
}
