import { type Command, Option } from "commander";
import { parseDuration } from "../../platform/time.ts";
import { ROUTES } from "../../protocol/wire.ts";
import { JSON_OPTION, wholeNumber } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { print, report, table } from "../output.ts";
import { mcpConfigLines } from "./mcp-config.ts";

interface CreateOptions {
  viewOnly?: boolean;
  agent?: boolean;
  session?: string;
  expires?: string;
  json?: boolean;
}

export function addTokenCommands(hub: Command): void {
  const token = hub.command("token").description("named tokens for the panel, the CLI and the API");
  token
    .command("create <name>")
    .description("make a token, and a link that logs in with it")
    .option("--view-only", "it may watch, and change nothing")
    .option("--session <id>", "it may watch this session alone")
    .addOption(
      new Option(
        "--agent",
        "for an agent that may start and message sessions and run commands on labelled machines, over MCP",
      ).conflicts(["viewOnly", "session"]),
    )
    .option("--expires <time>", "such as 1h or 30d")
    .option(...JSON_OPTION)
    .action(async (name: string, { viewOnly, agent, session, expires, json }: CreateOptions) => {
      const expiresInMs = expires === undefined ? undefined : parseDuration(expires);
      const kind = viewOnly || session ? "viewer" : agent ? "agent" : "owner";
      const { made, url } = await withHub(async ({ api, route }) => ({
        made: await api.token.create({ name, kind, session, expiresInMs }),
        url: route.url,
      }));
      const mcp = { url: url + ROUTES.agentTools, headers: { Authorization: `Bearer ${made.token}` } };
      if (agent)
        report({ json }, { ...made, mcp }, () => [
          "Give the hub's tools to Claude Code:",
          "",
          ...mcpConfigLines("towline", mcp),
        ]);
      else report({ json }, made, () => [`Token: ${made.token}`, `Link:  ${made.link}`, "It is shown this once."]);
    });
  token
    .command("list")
    .description("list the tokens that are valid")
    .option(...JSON_OPTION)
    .action(async (options: { json?: boolean }) => {
      const tokens = await withHub(({ api }) => api.token.list());
      const rows = tokens.map(({ id, kind, name, expires }) => [
        String(id),
        kind,
        name,
        expires ? new Date(expires).toISOString() : "never",
      ]);
      report(options, tokens, () => table([["ID", "KIND", "NAME", "EXPIRES"], ...rows]));
    });
  token
    .command("revoke")
    .argument("<id>", "from the list", wholeNumber(1, Number.MAX_SAFE_INTEGER))
    .description("end a token, and all that is open with it")
    .action(async (id: number) => {
      await withHub(({ api }) => api.token.revoke({ id }));
      print(`Revoked token ${id}.`);
    });
}
