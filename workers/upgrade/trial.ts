// Moving the agent to another program. The pointer that the launcher reads changes last, so every failure before
// that, a power cut too, ends on the old build.
import { ask } from "../../ipc/client.ts";
import { dismissStandby, restoreSupervisor } from "../../ipc/handover.ts";
import { listeningPid } from "../../ipc/pidfile.ts";
import { WORKER_NAMES } from "../../ipc/services.ts";
import type { SupervisorStatus } from "../../ipc/supervisor.ts";
import { messageOf } from "../../platform/errors.ts";
import { type Program, readInstallation, storedProgram } from "../../platform/installation.ts";
import { commitProgram } from "../../platform/program-store.ts";
import { pollFor } from "../../platform/time.ts";
import type { Job } from "../../state/upgrade.ts";
import { judge, TRIAL_MS, takeBaseline } from "./confirm.ts";
import type { Narrate } from "./obtain.ts";

export type Trial = NonNullable<Job["trial"]>;

/** The agent was moved to the new build, and back. */
export class RolledBack extends Error {
  constructor({ from, to }: Trial, reason: string) {
    super(`Towline ${to.build} was rolled back: ${reason}. ${from.build} is still in use.`);
  }
}

/** How long after the trial's own limit the old supervisor gives up on this worker. */
const MARGIN_MS = 90_000;
const SUCCESSION_MS = 5000;

/** Gives the closing words. A stopped agent stays stopped. */
export async function activate(
  to: Program,
  record: (trial: Trial) => Promise<void>,
  narrate: Narrate,
): Promise<string> {
  const old = await findSupervisor();
  if (!old) {
    await commit(to);
    return `Towline ${to.build} is installed. The agent is stopped, and stays so; start it with: towline run`;
  }
  const [from, status] = old;
  const baseline = await takeBaseline(status);
  await record({ from, to });
  narrate(`Handing the agent over to ${to.build}.`);
  let pid: number | undefined;
  try {
    const handover = { program: to, judge: process.pid, limitMs: TRIAL_MS + MARGIN_MS };
    pid = await ask("supervisor", (api) => api.handOver(handover));
    const fault = await judge(to.build, pid, baseline);
    if (fault) throw new Error(fault);
    await commit(to);
    return running(to);
  } catch (error) {
    narrate("It is not serving. Going back.");
    await restoreSupervisor(from, pid);
    throw new RolledBack({ from, to }, messageOf(error));
  } finally {
    await dismissStandby(status.pid);
  }
}

/** Workers with no supervisor may be between two of them, and that is not a stopped agent. */
async function findSupervisor(): Promise<[Program, SupervisorStatus] | undefined> {
  const workers = await Promise.all(WORKER_NAMES.filter((name) => name !== "upgrade").map(listeningPid));
  const look = (): Promise<[Program, SupervisorStatus] | undefined> =>
    ask("supervisor", (api) => Promise.all([api.program(), api.status()]));
  return pollFor(look, workers.some(Boolean) ? SUCCESSION_MS : 0);
}

/** Settles a trial whose worker died. */
export async function recover(trial: Trial): Promise<string> {
  const committed = readInstallation().current?.build === trial.to.build;
  if (await listeningPid("supervisor")) await restoreSupervisor(committed ? trial.to : trial.from);
  if (!committed) throw new RolledBack(trial, "its trial was interrupted");
  return running(trial.to);
}

function running({ build }: Program): string {
  return `Towline ${build} is installed and running.`;
}

/** A checkout that has no copy under the state folder has no pointer either. */
async function commit(program: Program): Promise<void> {
  if (program.folder === storedProgram(program.build).folder) await commitProgram(program);
}
