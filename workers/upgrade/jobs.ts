import { runningBuilds } from "../../ipc/pidfile.ts";
import type { UpgradeProgress } from "../../ipc/upgrade.ts";
import { parseFeedUrl } from "../../link/feed.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import { prunePrograms } from "../../platform/program-store.ts";
import { endJobs, type Job, upgradeState } from "../../state/upgrade.ts";
import { type Narrate, obtain } from "./obtain.ts";
import { findOffer } from "./offer.ts";
import { activate, RolledBack, recover } from "./trial.ts";

const MAX_ATTEMPTS = 3;

/** Works through the jobs in the state file, one at a time. */
export class Jobs {
  progress?: UpgradeProgress;

  constructor(private readonly log: Log) {}

  /** Does the first job, and says whether there was one. */
  async doNext(): Promise<boolean> {
    const [job] = upgradeState.read().state.jobs;
    if (!job) return false;
    const progress: UpgradeProgress = { job: job.id, steps: [] };
    this.progress = progress;
    const narrate: Narrate = (step, percent) => {
      progress.percent = percent;
      if (progress.steps.at(-1) === step) return;
      progress.steps.push(step);
      this.log.info(step);
    };
    const { ending, message } = await carryOut(job, narrate).then(
      (words) => ({ ending: "done", message: words }) as const,
      (error: unknown) =>
        ({ ending: error instanceof RolledBack ? "rolled-back" : "failed", message: messageOf(error) }) as const,
    );
    this.log[ending === "done" ? "info" : "warn"](message);
    // The supervisor stops this worker once the list is empty, so that comes last.
    prunePrograms(await runningBuilds());
    await endJobs([job.id], ending, message);
    this.progress = undefined;
    return true;
  }
}

async function carryOut({ id, order, attempts, trial }: Job, narrate: Narrate): Promise<string> {
  if (trial) return recover(trial);
  if (attempts >= MAX_ATTEMPTS) throw new Error(`The upgrade was interrupted ${attempts} times. Nothing was changed.`);
  const note = (fields: Partial<Job>): Promise<void> =>
    upgradeState.update(({ jobs }) => void Object.assign(jobs.find((job) => job.id === id) ?? {}, fields));
  await note({ attempts: attempts + 1 });
  if (order.kind !== "upgrade") return activate(order.program, (begun) => note({ trial: begun }), narrate);
  const offer = await findOffer({ feed: parseFeedUrl(order.feed), version: order.version });
  if (!offer) return `Towline ${order.version} is installed already.`;
  return activate(await obtain(offer, narrate), (begun) => note({ trial: begun }), narrate);
}
