// Asks the processes themselves, side by side and with a deadline.
import { ask } from "../../ipc/client.ts";
import { listeningPid } from "../../ipc/pidfile.ts";
import { WORKER_NAMES, type WorkerName, type Workers } from "../../ipc/services.ts";
import type { WorkerHealth } from "../../ipc/supervisor.ts";
import { loadBundle } from "../../platform/build.ts";
import { WORKLOAD } from "../../state/workload.ts";
import { deviceSection } from "./device.ts";
import { installedBuild } from "./installed.ts";
import type { AgentFacts, Section } from "./section.ts";
import { sessionsSection } from "./sessions.ts";
import type { STORED } from "./stored.lazy.ts";
import { syncSection } from "./sync.ts";
import { upgradeSection } from "./upgrade.ts";

export type Statuses = { [Name in WorkerName]: Awaited<ReturnType<Workers[Name]["status"]>> };

export const SECTIONS: { [Name in WorkerName]: Section<Statuses[Name]> } = {
  device: deviceSection,
  sync: syncSection,
  sessions: sessionsSection,
  upgrade: upgradeSection,
};

export interface WorkerFacts extends Omit<WorkerHealth, "state"> {
  /** `stalled`: it has a socket and does not answer. `down`: it has work, and neither runs nor is being restarted. */
  state: WorkerHealth["state"] | "stalled" | "down";
}

export interface Snapshot {
  agent: AgentFacts & { stalled: boolean };
  workers: Record<WorkerName, WorkerFacts>;
  statuses: Statuses;
}

const DEADLINE_MS = 1500;
const SILENT = Symbol("no answer");
const silent = (): typeof SILENT => SILENT;

export async function gather(): Promise<Snapshot> {
  const asked = ask("supervisor", (api) => api.status(), DEADLINE_MS).catch(silent);
  const answers = await Promise.all(WORKER_NAMES.map(askWorker));
  const answer = await asked;
  const stalled = answer === SILENT;
  const supervisor = stalled ? undefined : answer;
  const pid = stalled ? await listeningPid("supervisor") : supervisor?.pid;
  const workers = answers.map(({ name, facts }) => {
    const known = supervisor?.workers[name];
    const state =
      facts.state === "down" && known && known.state !== "running" && known.state !== "stopped"
        ? known.state
        : facts.state;
    return [name, { restarts: 0, ...known, ...facts, state }];
  });
  return {
    agent: { running: pid !== undefined, pid, stalled, installed: installedBuild(), build: supervisor?.build },
    workers: Object.fromEntries(workers),
    statuses: Object.fromEntries(answers.map(({ name, status }) => [name, status])) as Statuses,
  };
}

async function askWorker(
  name: WorkerName,
): Promise<{ name: WorkerName; status: Statuses[WorkerName]; facts: Omit<WorkerFacts, "restarts"> }> {
  const answer = await ask(name, (api) => Promise.all([api.hello(), api.status()]), DEADLINE_MS).catch(silent);
  if (Array.isArray(answer))
    return { name, status: answer[1], facts: { state: "running", pid: answer[0].pid, build: answer[0].build } };
  if (answer === undefined && !WORKLOAD[name]())
    return { name, status: SECTIONS[name].empty, facts: { state: "stopped" } };
  const status = await loadBundle<{ STORED: typeof STORED }>("cli/status/stored.lazy").STORED[name]();
  const pid = await listeningPid(name);
  return { name, status, facts: { state: pid === undefined ? "down" : "stalled", pid } };
}
