import type { Command } from "commander";
import type { HubPairing } from "../../protocol/api/sync.ts";
import { JSON_OPTION } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report, table } from "../output.ts";
import { describeFiles } from "../status/sync.ts";
import { reportInvitation } from "./invitation.ts";

export function addSyncCommands(hub: Command, pair: Command): void {
  pair
    .command("sync")
    .description("for the workspace's files, ports and commits")
    .option("--ports-only", "for its ports alone")
    .option(...JSON_OPTION)
    .action(async (options: { portsOnly?: boolean; json?: boolean }) =>
      reportInvitation(
        options,
        await withHub(({ api }) => api.sync.pair({ mode: options.portsOnly ? "mirror" : "sync" })),
      ),
    );
  hub
    .command("pairings")
    .description("list the computers that mirror the workspace")
    .option(...JSON_OPTION)
    .action(async (options: { json?: boolean }) => {
      const pairings = await withHub(({ api }) => api.sync.list());
      report(options, pairings, () =>
        pairings.length > 0
          ? table([["MACHINE", "STATE", "FOLDER", "FILES", "PORTS"], ...pairings.map(pairingRow)])
          : ["No pairings yet. Make one with: towline hub pair sync"],
      );
    });
}

function pairingRow({ machine, mode, online, report: last, ports }: HubPairing): string[] {
  const folder = mode === "mirror" ? "(ports only)" : (last?.localDir ?? "");
  if (!online) return [machine, "offline", folder];
  const reachable = ports.filter(({ state }) => state === "mirrored" || state === "local").map(({ port }) => port);
  return [
    machine,
    "online",
    folder,
    last?.files ? describeFiles(last.files) : (last?.mutagenStatus ?? ""),
    reachable.join(),
  ];
}
