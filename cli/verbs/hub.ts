import type { HubOptions } from "../../hub/server/hub.ts";
import { formatHubUrl } from "../../link/hub-url.ts";
import type { Machine } from "../../protocol/api/machines.ts";
import { parseScopes } from "../../protocol/scopes.ts";
import { JSON_OPTION, parse, portNumber, repeated, verb, wholeNumber } from "../command.ts";
import { reportInvitation } from "../hub/invitation.ts";
import { login } from "../hub/login.ts";
import { mcpConfigLines } from "../hub/mcp-config.ts";
import { addSyncCommands } from "../hub/pair-sync.ts";
import { addTokenCommands } from "../hub/tokens.ts";
import { withHub } from "../hub-client.ts";
import { runHub } from "../hub-process.ts";
import { print, report, table } from "../output.ts";

type Json = { json?: boolean };

export default function hub(args: string[]): Promise<void> {
  const command = verb("hub", "Run and manage the server that machines dial");
  command
    .command("serve")
    .description("run the hub until it is stopped")
    .option("--workspace <dir>", "the folder that pairings mirror")
    .option("--port <n>", "the port; by default the last one used, at first 7431", wholeNumber(0, 65_535))
    .option("--listen <addr>", "an address for other computers, served with TLS; by default loopback alone")
    .option("--public-url <url>", "the address that machines use, such as a proxy's")
    .option("--no-tls", "with --listen: a proxy on a trusted network ends TLS")
    .option("--expose <ports>", "mirror these ports too; may be repeated", (text, earlier: number[] = []) => [
      ...earlier,
      ...text.split(",").map(portNumber),
    ])
    .option("--feed <dir>", "serve the signed releases in this folder")
    .option(...JSON_OPTION)
    .action(serve);

  const pair = command.command("pair").description("make a single-use code for another computer");
  pair
    .command("device <name>")
    .description("for tools and sessions")
    .option(...JSON_OPTION)
    .action(async (name: string, options: Json) =>
      reportInvitation(options, await withHub(({ api }) => api.machine.pair({ name }))),
    );
  addSyncCommands(command, pair);

  command
    .command("mcp <name>")
    .description("make the configuration that gives a machine's tools to an MCP client")
    .option(...JSON_OPTION)
    .action(async (name: string, options: Json) => {
      const endpoint = await withHub(({ api }) => api.machine.mcp({ name }));
      report(options, endpoint, () => [
        `Give the tools of ${name} to Claude Code:`,
        "",
        ...mcpConfigLines(name, endpoint),
      ]);
    });
  command
    .command("machines")
    .description("list the linked machines")
    .option(...JSON_OPTION)
    .action(async (options: Json) => {
      const machines = await withHub(({ api }) => api.machine.list());
      report(options, machines, () =>
        machines.length > 0 ? machineTable(machines) : ["No machines yet. Link one with: towline hub pair device NAME"],
      );
    });
  command
    .command("grant <name> [scopes...]")
    .description("set what the hub asks of a machine; the machine's own ceiling still applies")
    .option("--allow <scopes>", "the scopes, as an option", repeated)
    .option("--root <dir>", "a folder on that machine; may be repeated", repeated)
    .option(...JSON_OPTION)
    .action(grant);
  command
    .command("revoke <name>")
    .description("end a machine's link, MCP tokens and pairings at once")
    .action(async (name: string) => {
      await withHub(({ api }) => api.machine.revoke({ name }));
      print(`Revoked ${name}.`);
    });
  command
    .command("login [link]")
    .description("use the hub of a login link; with none, show the link of the hub in use")
    .option("--url <url>", "the hub's URL, in place of a link")
    .option("--token <token>", "the token, when the link holds none")
    .option("--local", "go back to the hub in this home")
    .option(...JSON_OPTION)
    .action(login);
  command
    .command("activity")
    .description("show who did what")
    .option("-n, --lines <n>", "how many of the latest events", wholeNumber(1, 1000), 50)
    .option(...JSON_OPTION)
    .action(async (options: Json & { lines: number }) => {
      const events = (await withHub(({ api }) => api.event.query({ limit: options.lines }))).reverse();
      report(options, events, () =>
        table(
          events.map((event) => [
            new Date(event.at).toISOString(),
            event.actor,
            event.action,
            event.subject,
            event.detail ?? "",
          ]),
        ),
      );
    });
  addTokenCommands(command);
  return parse(command, args);
}

async function serve({ json, ...options }: HubOptions & Json): Promise<void> {
  const { address, workspace } = await runHub(options);
  const result = { url: formatHubUrl(address), localUrl: address.localUrl, workspace, pid: process.pid };
  report({ json }, result, () => [
    `The hub is serving at ${result.url}`,
    ...(workspace ? [`Workspace: ${workspace}`] : []),
    "Link a computer: towline hub pair device NAME",
    "Open the panel:  towline hub login",
  ]);
}

async function grant(
  name: string,
  words: string[],
  options: Json & { allow?: string[]; root?: string[] },
): Promise<void> {
  const named = [...words, ...(options.allow ?? [])];
  if (named.length === 0)
    throw new Error(`Name the scopes to grant, or "none": towline hub grant ${name} read,write --root DIR`);
  const [scopes, roots] = [parseScopes(named), options.root ?? []];
  const machine = await withHub(({ api }) => api.machine.grant({ name, scopes, roots }));
  report(options, machine, () => [
    `Granted to ${name}: ${scopes.join(", ") || "nothing"}${roots.length > 0 ? ` in ${roots.join(", ")}` : ""}.`,
  ]);
}

function machineTable(machines: Machine[]): string[] {
  const rows = machines.map(({ name, online, facts, version, vitals, grant }) => [
    name,
    online ? "online" : "offline",
    facts ? `${facts.platform ?? facts.os}/${facts.arch}` : "",
    version ?? "",
    (vitals ?? grant)?.scopes.join(",") ?? "",
  ]);
  return table([["NAME", "STATE", "SYSTEM", "VERSION", "SCOPES"], ...rows]);
}
