// Whether what came up is the new build, and serving as well as the old one was.
import { ask } from "../../ipc/client.ts";
import { WORKER_NAMES, type WorkerName } from "../../ipc/services.ts";
import type { SupervisorStatus } from "../../ipc/supervisor.ts";
import { isAlive } from "../../platform/processes.ts";
import { sleep, tunable } from "../../platform/time.ts";
import { WORKLOAD } from "../../state/workload.ts";

/** The workers that were serving, each with the number of its hub connections that were open. */
export type Baseline = Map<WorkerName, number>;

export const TRIAL_MS = tunable("TOWLINE_TRIAL_MS", 60_000);
/** A build must serve this long without a fault, so that one which dies just after its start is caught. */
const STEADY_MS = tunable("TOWLINE_STEADY_MS", 5000);
const ANSWER_MS = 3000;
const LOOK_EVERY_MS = 50;

export async function takeBaseline({ workers }: SupervisorStatus): Promise<Baseline> {
  const baseline: Baseline = new Map();
  for (const name of WORKER_NAMES) {
    if (name === "upgrade" || !["running", "starting"].includes(workers[name].state)) continue;
    baseline.set(name, (await openConnections(name)) ?? 0);
  }
  return baseline;
}

/** Watches the trial. Gives the reason why it failed, or `undefined` once it has passed. */
export async function judge(build: string, pid: number | undefined, baseline: Baseline): Promise<string | undefined> {
  const deadline = performance.now() + TRIAL_MS;
  for (let wellSince: number | undefined; ; await sleep(LOOK_EVERY_MS)) {
    if (pid === undefined || !isAlive(pid)) return "its supervisor ended";
    const status = await ask("supervisor", (api) => api.status(), ANSWER_MS).catch(() => undefined);
    const ours = status?.pid === pid && status.build === build ? status : undefined;
    for (const name of baseline.keys()) {
      const failure = ours?.workers[name].lastFailure;
      if (failure) return `its ${name} worker failed (${failure})`;
    }
    const lack = ours ? await whatIsLacking(ours, baseline) : "its supervisor did not answer";
    const now = performance.now();
    wellSince = lack ? undefined : (wellSince ?? now);
    if (lack && now > deadline) return `${lack} within ${TRIAL_MS / 1000} s`;
    if (now - (wellSince ?? now) >= STEADY_MS) return undefined;
  }
}

async function whatIsLacking({ build, workers }: SupervisorStatus, baseline: Baseline): Promise<string | undefined> {
  for (const [name, wereOpen] of baseline) {
    if (!WORKLOAD[name]()) continue;
    if (workers[name].build !== build) return `its ${name} worker did not start`;
    const open = await openConnections(name);
    if (open === undefined) return `its ${name} worker did not answer`;
    if (open < wereOpen) return `its ${name} worker did not connect`;
  }
  return undefined;
}

/**
 * Whatever the shape of a worker's status, in any release, it names each socket to a hub `connection`, and the sync
 * of each folder, which has a connection of its own, `files`.
 */
async function openConnections(name: WorkerName): Promise<number | undefined> {
  const count = (value: unknown, key?: string): number => {
    if (!value || typeof value !== "object") return 0;
    const state = "state" in value ? value.state : undefined;
    if (key === "connection") return Number(state === "open");
    if (key === "files" && state) return Number(state !== "disconnected");
    return Object.entries(value).reduce((sum, [innerKey, inner]) => sum + count(inner, innerKey), 0);
  };
  const status = await ask(name, (api): Promise<object> => api.status(), ANSWER_MS).catch(() => undefined);
  return status && count(status);
}
