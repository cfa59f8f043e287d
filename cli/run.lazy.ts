import { Option } from "commander";
import { listeningPid } from "../ipc/pidfile.ts";
import { loadBundle } from "../platform/build.ts";
import { ownProgram } from "../platform/installation.ts";
import { loadNetworkSettings, saveNetworkSettings } from "../platform/network-settings.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { removeEntry } from "../supervisor/login-entry/entry.ts";
import { hasWork, startAgent, stopAgent } from "./agent.ts";
import { programToRun } from "./autostart.ts";
import { parse, verb } from "./command.ts";
import { print } from "./output.ts";
import { leaveProcessGroup, rerunWith } from "./rerun.ts";

interface RunOptions {
  foreground?: boolean;
  stop?: boolean;
  autostart?: boolean;
  login?: boolean;
}

export function run(args: string[]): Promise<void> {
  const command = verb("run", "Start the agent")
    .option("--foreground", "run the supervisor in this process")
    .addOption(new Option("--autostart", "start it at login too").conflicts("foreground"))
    .addOption(new Option("--stop", "stop the agent and end its sessions").conflicts(["foreground", "autostart"]))
    .addOption(new Option("--login").hideHelp())
    .action((options: RunOptions) => (options.stop ? stop() : start(options)));
  return parse(command, args);
}

async function stop(): Promise<void> {
  await leaveProcessGroup();
  await stopAgent();
  print("The agent is stopped.");
}

async function start({ foreground, autostart = false, login }: RunOptions): Promise<void> {
  refuseRoot();
  if (!hasWork()) {
    await removeEntry();
    return print('There is nothing to serve. Link this computer with "towline device setup" or "towline sync setup".');
  }
  // A login has none of the terminal's proxy settings, and must not save that over them.
  if (login) loadNetworkSettings();
  if (!foreground) return print(`The agent is running (pid ${(await startAgent({ autostart })).pid}).`);
  const running = await listeningPid("supervisor");
  if (running) return print(`The agent is already running (pid ${running}).`);
  const program = await programToRun();
  if (program.build !== ownProgram.build) return rerunWith(program);
  saveNetworkSettings();
  loadBundle("supervisor/main");
}
