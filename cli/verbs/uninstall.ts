import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { listeningPid } from "../../ipc/pidfile.ts";
import { messageOf } from "../../platform/errors.ts";
import { installedProgram, isRelease } from "../../platform/installation.ts";
import { statePath } from "../../platform/paths.ts";
import { deviceState } from "../../state/device.ts";
import { syncState } from "../../state/sync.ts";
import { removeEntry } from "../../supervisor/login-entry/entry.ts";
import { stopAgent } from "../agent.ts";
import { parse, verb } from "../command.ts";
import { dropLinks } from "../device/drop-links.ts";
import { print, warn } from "../output.ts";
import { restorePath } from "../path-repair.ts";
import { leaveProcessGroup } from "../rerun.ts";
import { dropPairings } from "../sync/switches.ts";

/** Only what is named is removed: the state folder may be one that the user keeps other things in. */
const STATE = ["device.json", "sessions.json", "upgrade.json", "network.json", "login.json", "cache"];
const RUNTIME = ["supervisor.pid", "run", "logs", "shims"];
const PROGRAM = ["bin/towline", "bin/towline.cmd", "program/current", "program/builds", "program/downloads"];

export default function uninstall(args: string[]): Promise<void> {
  const description = "Stop the agent, and remove its login entry, links, pairings and program. Your files stay";
  return parse(verb("uninstall", description).action(removeAgent), args);
}

async function removeAgent(): Promise<void> {
  await leaveProcessGroup();
  const released = isRelease(installedProgram());
  if (syncState.read().state.pairings.length > 0)
    print(...(await dropPairings()).map(({ sandboxId, message }) => `${sandboxId}: ${message}`));
  await stopAgent();
  if (deviceState.read().state.links.length > 0) print(...(await dropLinks()));
  await removeEntry();
  // The list of former folders is what leads to their trash.
  remove(syncState.read().state.formerFolders.length > 0 ? STATE : [...STATE, "sync.json"]);
  if (await listeningPid("hub")) {
    return print(
      "The agent is stopped, and its login entry, links and pairings are removed.",
      "A hub is running from the same folder, so the program stays. Stop the hub and run this again to remove it.",
    );
  }
  if (released) await restorePath().catch((error: unknown) => warn(`Your PATH was left as it is: ${messageOf(error)}`));
  remove([...RUNTIME, ...PROGRAM]);
  for (const folder of [statePath("bin"), statePath("program")])
    if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
  const kept = existsSync(statePath()) ? readdirSync(statePath()) : [];
  print(
    "The agent is stopped, and its login entry, links and pairings are removed. Mirrored folders are untouched.",
    ...(kept.length > 0
      ? [`Kept in ${statePath()}: ${kept.join(", ")}. Delete that folder when you need it no more.`]
      : []),
    ...(released ? [] : ["If npm installed this command, remove it with: npm uninstall -g towline"]),
  );
}

function remove(names: string[]): void {
  for (const name of names) {
    try {
      rmSync(statePath(name), { recursive: true, force: true });
    } catch (error) {
      // Windows cannot delete the program that is running this command.
      if (process.platform !== "win32" || !PROGRAM.includes(name)) throw error;
    }
  }
}
