// The upgrade worker does the work, so that it goes on when this command's terminal or worker is replaced.
import { randomUUID } from "node:crypto";
import { ask } from "../ipc/client.ts";
import { formatHubUrl } from "../link/hub-url.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { spawnDetached } from "../platform/spawn-bundle.ts";
import { sleep } from "../platform/time.ts";
import { type Order, upgradeState } from "../state/upgrade.ts";
import type { Offer } from "../workers/upgrade/offer.ts";

const LOOK_EVERY_MS = 50;
const PERCENT_EVERY_MS = 2000;
const MAX_STARTS = 5;

export function orderOf({ feed, manifest }: Offer): Order {
  return { kind: "upgrade", version: manifest.version, feed: formatHubUrl(feed) };
}

/** Has an order carried out, telling its steps. Gives the closing words, or throws them. */
export async function runJob(order: Order, say: (line: string) => void): Promise<string> {
  refuseRoot();
  const id = await upgradeState.update(({ jobs }) => {
    // The same order, given twice, is one job.
    const job = jobs.find((other) => JSON.stringify(other.order) === JSON.stringify(order));
    if (!job) jobs.push({ id: randomUUID(), order, attempts: 0 });
    return (job ?? jobs.at(-1))?.id;
  });
  const told = new Set<string>();
  let toldAt = performance.now();
  let starts = 0;
  for (let started = false; ; await sleep(LOOK_EVERY_MS)) {
    const status = await ask("upgrade", (api) => api.status()).catch(() => null);
    const { jobs, outcomes } = upgradeState.require();
    if (!jobs.some((job) => job.id === id)) {
      const outcome = outcomes.find((known) => known.id === id);
      if (outcome?.ending === "done") return outcome.message;
      throw new Error(outcome?.message ?? "The job was withdrawn. See what is installed with: towline status");
    }
    if (status === undefined && !started) {
      if (++starts > MAX_STARTS) throw new Error("The upgrade worker keeps ending. See why with: towline logs upgrade");
      const ended = (): void => {
        started = false;
      };
      started = true;
      spawnDetached("workers/upgrade/main", "upgrade").once("exit", ended).once("error", ended);
    }
    const progress = status?.progress?.job === id ? status?.progress : undefined;
    const lines = progress?.steps.filter((step) => !told.has(step)) ?? [];
    if (progress?.percent && performance.now() - toldAt > PERCENT_EVERY_MS) lines.push(`  ${progress.percent}%`);
    for (const line of lines) {
      told.add(line);
      toldAt = performance.now();
      say(line);
    }
  }
}
