// Starting and stopping the resident agent, and telling it that its state has changed.
import { ask } from "../ipc/client.ts";
import { claimedNames, listeningPid } from "../ipc/pidfile.ts";
import { WORKER_NAMES, type WorkerName } from "../ipc/services.ts";
import type { SupervisorStatus } from "../ipc/supervisor.ts";
import { saveNetworkSettings } from "../platform/network-settings.ts";
import { reapGroups } from "../platform/process-group.ts";
import { endProcess } from "../platform/processes.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { spawnDetached } from "../platform/spawn-bundle.ts";
import { DeadlineError, pollFor } from "../platform/time.ts";
import { WORKLOAD } from "../state/workload.ts";

const START_MS = 20_000;
const RELOAD_MS = 5000;
/** The supervisor gives its workers four seconds. */
const STOP_GRACE_MS = 6000;

export function hasWork(): boolean {
  return WORKER_NAMES.some((name) => WORKLOAD[name]());
}

export async function isAgentRunning(): Promise<boolean> {
  return (await listeningPid("supervisor")) !== undefined;
}

/** Makes sure that the agent runs, and returns once its workers do. `autostart` also installs the login entry. */
export async function startAgent(_options: { autostart: boolean }): Promise<SupervisorStatus> {
  saveNetworkSettings();
  let starting = false;
  const status = await pollFor(async () => {
    // A supervisor that had nothing to serve may be leaving just now.
    const running = await ask("supervisor", (api) => api.reconcile()).catch(unlessFrozen);
    if (running || starting) return running;
    refuseRoot();
    starting = true;
    spawnDetached("supervisor/main", "supervisor").once("exit", (code) => {
      starting = code !== 0;
    });
    return undefined;
  }, START_MS);
  if (!status) throw new Error("The agent did not start. See why with: towline logs");
  return status;
}

function unlessFrozen(error: unknown): undefined {
  if (error instanceof DeadlineError) throw error;
  return undefined;
}

/**
 * Makes a change to the state files apply before returning. It starts no agent that was stopped. A worker that
 * cannot take the change is ended, since it would go on with what is no longer allowed.
 */
export async function applyState(...workers: WorkerName[]): Promise<void> {
  await Promise.all(workers.map((name) => ask(name, (api) => api.reload(), RELOAD_MS).catch(() => endNamed(name, 0))));
  if (await ask("supervisor", (api) => api.reconcile()).catch(() => undefined)) return;
  await Promise.all(workers.filter((name) => !WORKLOAD[name]()).map((name) => endNamed(name)));
}

/** Stops the supervisor and its workers. Sessions live on, in their holders. */
export async function stopWorkers(): Promise<void> {
  await endNamed("supervisor");
  await Promise.all(WORKER_NAMES.map((name) => endNamed(name)));
  for (const name of WORKER_NAMES) reapGroups(name);
}

/** Stops every process of the agent, sessions too. A hub in the same home is not the agent's. */
export async function stopAgent(): Promise<void> {
  await stopWorkers();
  await Promise.all(
    claimedNames()
      .filter((name) => name !== "hub")
      .map((name) => endNamed(name)),
  );
}

async function endNamed(name: string, graceMs = STOP_GRACE_MS): Promise<void> {
  const pid = await listeningPid(name);
  if (pid !== undefined) await endProcess(pid, graceMs);
}
