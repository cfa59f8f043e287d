import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { machineReport } from "../../ipc/machine-report.ts";
import { parseHubUrl } from "../../link/hub-url.ts";
import { ENGINE_NAMES } from "../../state/sync.ts";
import { applyState, startAgent } from "../agent.ts";
import { JSON_OPTION, parse, portNumber, repeated, SANDBOX_OPTION, verb, wholeNumber } from "../command.ts";
import { report, warn } from "../output.ts";
import { beforeSetup, sayRetry } from "../setup-steps.ts";
import { problemLines } from "../status/findings.ts";
import { syncSection } from "../status/sync.ts";
import { watchFirstSync } from "../sync/first-sync.ts";
import { fetchMutagen } from "../sync/mutagen.ts";
import { askWorker, type Choice, chooseFolders, runOnEach } from "../sync/pairings.ts";
import { resolve } from "../sync/resolve.ts";
import { addPairing, type PairingRequest } from "../sync/setup.ts";
import { flip, include, uninstall } from "../sync/switches.ts";
import { history, restore } from "../sync/trash.ts";

interface SetupOptions extends Omit<PairingRequest, "hub" | "code"> {
  url: string;
  pair: string;
  autostart: boolean;
  wait: boolean;
  json?: boolean;
}

const WORKER_VERBS = [
  ["flush", "wait until both sides agree"],
  ["confirm", "apply the deletions that are held for this computer's folder"],
  ["refill", "copy the files of a held deletion back to the side that lost them"],
  ["clean", "trash the build output that keeps a deleted folder here"],
] as const;

export default function sync(args: string[]): Promise<void> {
  const command = verb("sync", "Mirror a hub's workspace, ports and commits on this computer");
  command
    .command("setup")
    .description("pair this computer with a hub's workspace")
    .requiredOption("--url <url>", "the hub's URL, from the pairing command")
    .requiredOption("--pair <code>", "the single-use code, from the pairing command")
    .option("--dir <dir>", "the local folder; by default ~/towline/ID")
    .addOption(new Option("--engine <name>", "what syncs the files").choices(ENGINE_NAMES))
    .option("--include <pattern>", "sync this although it is ignored; may be repeated", repeated)
    .addOption(new Option("--ports-only", "mirror ports, and sync no files").conflicts(["dir", "engine", "include"]))
    .option("--takeover", "end the pairing of the computer that syncs this workspace now")
    .option("--sandbox-id <id>", "the name that --sandbox takes; by default made from the URL", pairingId)
    .option("--no-autostart", "do not start the agent at login")
    .option("--no-wait", "return once connected, and leave the first sync to the agent")
    .option(...JSON_OPTION)
    .action(setup);

  chosen(command, "pause", "stop syncing files and commits").action((choice: Choice) =>
    flip({ verb: "pause" }, choice),
  );
  chosen(command, "resume", "sync again").action((choice: Choice) => flip({ verb: "resume" }, choice));
  for (const [name, description] of WORKER_VERBS) {
    chosen(command, name, description).action((choice: Choice) =>
      runOnEach(
        choice,
        chooseFolders(choice).map(({ pairing }) => pairing),
        ({ sandboxId }) => askWorker((api) => api.run(sandboxId, { verb: name })),
      ),
    );
  }
  chosen(command, "resolve <path>", "show a conflict's two sides, and keep one")
    .addOption(new Option("--keep <side>", "the other goes to the trash").choices(["local", "remote"]))
    .action(resolve);
  chosen(command, "history [path]", "list what sync has overwritten or deleted, on either side")
    .option("-n, --lines <n>", "how many of the latest entries", wholeNumber(1, 1_000_000), 50)
    .action(history);
  chosen(command, "restore [path]", "bring back what sync has overwritten or deleted")
    .option("--since <time>", "every path as it was that long ago, such as 10m")
    .addOption(new Option("--id <id>", "one entry of the history").conflicts("since"))
    .action(restore);
  chosen(command, "include [patterns...]", "show or add what syncs although it is ignored")
    .option("--remove", "take the patterns out again")
    .action(include);
  chosen(command, "autoheal", "whether build output that keeps a deleted folder is trashed unasked")
    .addArgument(new Argument("<state>").choices(["on", "off"]))
    .action((state: string, choice: Choice) => flip({ verb: "autoheal", on: state === "on" }, choice));

  const mirror = command.command("mirror").description("switch port mirroring, for all ports or one");
  for (const state of ["on", "off"])
    chosen(mirror, state, `switch mirroring ${state}`).action((choice: Choice) =>
      flip({ verb: "mirror", on: state === "on" }, choice),
    );
  for (const name of ["ignore", "unignore"] as const)
    chosen(mirror, name, name === "ignore" ? "keep one port off this computer" : "mirror an ignored port again")
      .requiredOption("--port <n>", "the port", portNumber)
      .action((choice: Choice & { port: number }) => flip({ verb: name, port: choice.port }, choice));

  chosen(command, "uninstall", "unpair from one hub, or from all; the files stay").action(uninstall);
  return parse(command, args);
}

/** A subcommand for the pairing that `--sandbox` names, or for all. */
function chosen(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option(...SANDBOX_OPTION)
    .option(...JSON_OPTION);
}

function pairingId(text: string): string {
  if (/^[A-Za-z0-9][\w.-]{0,127}$/.test(text)) return text;
  throw new InvalidArgumentError("Use letters, digits, dots, dashes and underscores.");
}

async function setup(options: SetupOptions): Promise<void> {
  const hub = parseHubUrl(options.url);
  await beforeSetup(hub);
  const { sandboxId, url, folder } = await addPairing({ ...options, hub, code: options.pair, onRetry: sayRetry });
  if (!folder && !options.portsOnly) warn("That code is for ports alone, so no folder is synced.");
  // Ports and commits need no Mutagen, so the agent starts even when none can be had.
  const missing = folder?.engine === "mutagen" ? await fetchMutagen(options) : undefined;
  await startAgent({ autostart: options.autostart });
  await applyState("sync");
  if (missing) throw new Error(`Paired with ${sandboxId}, but not syncing files: ${missing} Then run: towline restart`);
  const status = await watchFirstSync(sandboxId, { quiet: options.json, wait: options.wait });
  const section = { pairings: [status], problems: [] };
  const [pairing] = machineReport([status], { running: true }).pairings;
  report(options, { ...pairing, url, ports: status.ports }, () => [
    ...syncSection.lines(section),
    ...problemLines(syncSection.problems(section)),
  ]);
}
