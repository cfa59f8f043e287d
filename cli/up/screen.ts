import { accessSync, constants } from "node:fs";
import path from "node:path";
import { shellWord } from "../../platform/text.ts";
import type { Invitation } from "../../protocol/api/machines.ts";
import type { McpEndpoint } from "../../protocol/mcp-config.ts";
import type { Grant } from "../../protocol/scopes.ts";
import { describeCeiling } from "../device/ceiling.ts";
import { mcpConfigLines } from "../hub/mcp-config.ts";
import { table } from "../output.ts";

export interface UpResult extends Grant {
  url: string;
  panel: string;
  machine: string;
  workspace: string;
  dir: string;
  mcp: McpEndpoint;
  invitation: Invitation;
}

export function firstScreen(up: UpResult): string[] {
  const { port } = new URL(up.url);
  return [
    "Towline is up. Ctrl-C stops it, and running it again resumes.",
    "",
    ...table([
      ["  Panel", up.panel],
      ["  Workspace", up.workspace],
      ["  Mirrored to", up.dir],
    ]),
    "",
    `This computer is linked as "${up.machine}"${up.scopes.includes("sessions") ? ', with a "shell" kind of session' : ""}.`,
    ...describeCeiling(up),
    "Narrow that with --allow, such as: --allow read,write",
    "",
    "Give its tools to Claude Code:",
    "",
    ...mcpConfigLines(up.machine, up.mcp),
    "",
    `Link another computer. This hub listens on loopback, so carry its port there (ssh -R ${port}:127.0.0.1:${port} HOST) and run:`,
    "",
    `  ${up.invitation.command}`,
    "",
    `See how things stand: ${ownCommand()} status`,
  ];
}

/** How to call this program again: from a checkout, `towline` is not on the PATH. */
function ownCommand(): string {
  const isInstalled = (process.env.PATH ?? "").split(path.delimiter).some((folder) => {
    try {
      accessSync(path.join(folder, "towline"), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
  return isInstalled ? "towline" : `node ${shellWord(process.argv[1] ?? "")}`;
}
