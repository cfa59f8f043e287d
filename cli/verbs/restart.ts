import { Argument } from "commander";
import { ask } from "../../ipc/client.ts";
import { WORKER_NAMES, type WorkerName } from "../../ipc/services.ts";
import { saveNetworkSettings } from "../../platform/network-settings.ts";
import { refuseRoot } from "../../platform/root-user.ts";
import { hasWork, startAgent, stopWorkers } from "../agent.ts";
import { programToRun } from "../autostart.ts";
import { parse, verb } from "../command.ts";
import { print } from "../output.ts";
import { leaveProcessGroup } from "../rerun.ts";

export default function restart(args: string[]): Promise<void> {
  const command = verb("restart", "Restart the agent, or one worker. Sessions keep running")
    .addArgument(new Argument("[worker]").choices(WORKER_NAMES))
    .action((worker?: WorkerName) => (worker ? restartWorker(worker) : restartAgent()));
  return parse(command, args);
}

async function restartWorker(name: WorkerName): Promise<void> {
  saveNetworkSettings();
  const health = (await ask("supervisor", (api) => api.restart(name)))?.workers[name];
  if (!health) throw new Error("The agent is not running. Start it with: towline run");
  if (health.state === "stopped") return print(`The ${name} worker has nothing to serve, so it is not running.`);
  if (health.state !== "running")
    throw new Error(`The ${name} worker has not come back. See why with: towline logs ${name}`);
  print(`The ${name} worker is running (pid ${health.pid}).`);
}

async function restartAgent(): Promise<void> {
  refuseRoot();
  await leaveProcessGroup();
  // Whatever can fail about the new copy fails while the agent still serves.
  await programToRun();
  await stopWorkers();
  if (!hasWork()) return print("There is nothing to serve.");
  print(`The agent is running (pid ${(await startAgent({ autostart: false })).pid}).`);
}
