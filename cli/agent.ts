// Starting and stopping the resident agent, and telling it that its state has changed.
import { ask } from "../ipc/client.ts";
import { STANDBY_PREFIX } from "../ipc/handover.ts";
import { claimedNames, listeningPid } from "../ipc/pidfile.ts";
import { WORKER_NAMES, type WorkerName } from "../ipc/services.ts";
import type { SupervisorStatus } from "../ipc/supervisor.ts";
import { messageOf } from "../platform/errors.ts";
import type { Program } from "../platform/installation.ts";
import { saveNetworkSettings } from "../platform/network-settings.ts";
import { reapGroups } from "../platform/process-group.ts";
import { endProcess } from "../platform/processes.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { spawnDetached } from "../platform/spawn-bundle.ts";
import { DeadlineError, pollFor } from "../platform/time.ts";
import { markSessionsStopped } from "../state/sessions.ts";
import { withdrawJobs } from "../state/upgrade.ts";
import { WORKLOAD } from "../state/workload.ts";
import { ownEntry, removeEntry } from "../supervisor/login-entry/entry.ts";
import { enableAutostart, programToRun } from "./autostart.ts";
import { warn } from "./output.ts";

const START_MS = 20_000;
const MANAGED_START_MS = 8000;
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
export async function startAgent({ autostart }: { autostart: boolean }): Promise<SupervisorStatus> {
  saveNetworkSettings();
  if (autostart) await enableAutostart();
  const program = await programToRun();
  const running = await isAgentRunning();
  if (!running) refuseRoot();
  // The manager's supervisor takes the place of one that was started by hand, and adopts its workers.
  const managed = (autostart || !running) && (await startThroughManager());
  const status = (managed && (await pollFor(reconcile, MANAGED_START_MS))) || (await startDirectly(program));
  if (status.build !== program.build)
    warn(`The agent runs build ${status.build}, and ${program.build} is installed. Run: towline restart`);
  return status;
}

async function startThroughManager(): Promise<boolean> {
  const manager = await ownEntry();
  try {
    await manager?.start?.();
    return manager?.start !== undefined;
  } catch (error) {
    warn(`${messageOf(error)}\nThe agent is started without its service manager.`);
    return false;
  }
}

async function startDirectly(program: Program): Promise<SupervisorStatus> {
  let starting = false;
  let failure = "";
  const status = await pollFor(async () => {
    // A supervisor that had nothing to serve may be leaving just now.
    const running = await reconcile();
    if (running || starting) return running;
    refuseRoot();
    starting = true;
    spawnDetached("supervisor/main", "supervisor", { program })
      .once("error", (error) => {
        failure = ` (${error.message})`;
      })
      .once("exit", (code) => {
        starting = code !== 0;
      });
    return undefined;
  }, START_MS);
  if (!status) throw new Error(`The agent did not start${failure}. See why with: towline logs`);
  return status;
}

function reconcile(): Promise<SupervisorStatus | undefined> {
  return ask("supervisor", (api) => api.reconcile()).catch(unlessFrozen);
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
  if (!(await reconcile().catch(() => undefined)))
    await Promise.all(workers.filter((name) => !WORKLOAD[name]()).map((name) => endNamed(name)));
  if (!hasWork()) await removeEntry();
}

/** Stops the supervisor and its workers. Sessions live on, in their holders. */
export async function stopWorkers(): Promise<void> {
  await withdrawJobs();
  // A manager would start again a supervisor that it did not stop. One that cannot be reached is running none.
  await (await ownEntry())?.stop?.().catch(() => {});
  // In a trial, both the old supervisor and the upgrade worker would put a supervisor back.
  await endClaimed((name) => name.startsWith(STANDBY_PREFIX));
  await endNamed("upgrade");
  await endNamed("supervisor");
  await endClaimed((name) => WORKER_NAMES.some((worker) => name === worker || name.startsWith(`${worker}-`)));
  for (const name of WORKER_NAMES) reapGroups(name);
}

/** Stops every process of the agent, sessions too. A hub in the same home is not the agent's. */
export async function stopAgent(): Promise<void> {
  await stopWorkers();
  await markSessionsStopped();
  await endClaimed((name) => name !== "hub");
}

async function endClaimed(matches: (name: string) => boolean): Promise<void> {
  await Promise.all(
    claimedNames()
      .filter(matches)
      .map((name) => endNamed(name)),
  );
}

async function endNamed(name: string, graceMs = STOP_GRACE_MS): Promise<void> {
  const pid = await listeningPid(name);
  if (pid !== undefined) await endProcess(pid, graceMs);
}
