// Putting one supervisor in the place of another. Workers go on serving throughout.
import type { Program } from "../platform/installation.ts";
import { isAlive, signalProcess } from "../platform/processes.ts";
import { spawnDetached } from "../platform/spawn-bundle.ts";
import { pollFor } from "../platform/time.ts";
import { ask, dialSocket } from "./client.ts";
import { listeningPid, listeningProcess } from "./pidfile.ts";
import { WORKER_NAMES } from "./services.ts";

/** A supervisor that has handed over claims this, with its pid after it. */
export const STANDBY_PREFIX = "standby-";

const DEATH_MS = 2000;
const LAST_WORD_MS = 500;
const RESTORE_MS = 20_000;

/** Tells a supervisor that stands by that the trial is decided. Any byte says so. */
export async function dismissStandby(pid: number): Promise<void> {
  const socket = await dialSocket(STANDBY_PREFIX + pid);
  if (socket) await new Promise((resolve) => socket.end("\n", () => resolve(socket.destroy())));
}

/** Ends a process with no chance to stop its children, which is how a supervisor leaves its workers to the next. */
export async function killProcess(pid: number): Promise<void> {
  signalProcess(pid, "SIGKILL");
  await pollFor(() => !isAlive(pid), DEATH_MS, 2);
}

/**
 * Makes the supervisor one of that program, which then brings the workers to its own build. It needs nothing of
 * the one that it replaces. `trial` is the pid of one that may have hung before it took the name.
 */
export async function restoreSupervisor(program: Program, trial?: number): Promise<void> {
  const running = await listeningProcess("supervisor");
  if (running && running.build !== program.build) await killSupervisor(running.pid);
  if (trial !== undefined && trial !== running?.pid) await killProcess(trial);
  if (running?.build !== program.build)
    spawnDetached("supervisor/main", "supervisor", { program }).on("error", () => {});
  await pollFor(() => ask("supervisor", (api) => api.reconcile()).catch(() => undefined), RESTORE_MS);
}

/** Kills the supervisor and frees its name. A worker that has no name yet goes too, since no successor would find it. */
export async function killSupervisor(pid: number): Promise<void> {
  const status = await ask("supervisor", (api) => api.status(), LAST_WORD_MS).catch(() => undefined);
  await killProcess(pid);
  // The socket stays open until the last thread has gone, and would turn the successor away.
  await pollFor(async () => (await listeningPid("supervisor")) !== pid, DEATH_MS, 2);
  for (const name of WORKER_NAMES) {
    const starting = status?.workers[name].state === "starting" ? status.workers[name].pid : undefined;
    if (starting && starting !== (await listeningPid(name))) await killProcess(starting);
  }
}
