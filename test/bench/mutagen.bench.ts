// A cold edit is one to a file that has not been touched, while sync is at rest.
import type { Side } from "../../protocol/sync-files.ts";
import { sleep } from "../harness/wait.ts";
import { type Benchmark, cpuSeconds, median, samples } from "./measure.ts";
import { type Contender, PEERS, towlineWith } from "./sync-contenders.ts";
import { plantTree, timeEdit } from "./sync-tree.ts";

const POLL_MS = 10_000;
const SIDES = ["local", "remote"] as const;

async function atRest({ pids }: Contender): Promise<void> {
  const running = pids();
  const used = () => running.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
  for (let before = 0; used() - before > 0.03; await sleep(200)) before = used();
}

const anyOf = (files: number) => Math.floor(Math.random() * files);

function oneByOne(contender: Contender, from: Side, files: number): Promise<number[]> {
  return samples(7, () => atRest(contender).then(() => timeEdit(contender, from, anyOf(files))));
}

/** Stock Mutagen finds a cold edit at its next poll, so edits spread evenly over one interval give its true median. */
async function overOnePoll(contender: Contender, from: Side, files: number): Promise<number[]> {
  await atRest(contender);
  const edit = (_: unknown, index: number) =>
    sleep((index * POLL_MS) / 21).then(() => timeEdit(contender, from, anyOf(files)));
  return Promise.all(Array.from({ length: 21 }, edit));
}

const coldEdit = (files: number): Benchmark => ({
  async run(world, report) {
    const entrants = [
      [towlineWith(["--engine", "mutagen"]), oneByOne],
      [PEERS.mutagen, overOnePoll],
    ] as const;
    const medians: Partial<Record<Side, number>>[] = [{}, {}];
    for (const [at, [entrant, measure]] of entrants.entries()) {
      const isWanted = at === 0 || (process.env.TOWLINE_BENCH_PEERS?.includes("mutagen") ?? true);
      const contender = isWanted ? await entrant(world, 0) : undefined;
      if (!contender) continue;
      plantTree(contender.remote, files, files * 2000);
      await contender.start();
      for (const from of SIDES) medians[at][from] = median(await measure(contender, from, files));
      await contender.stop();
    }
    for (const from of SIDES) {
      const [ours = Number.NaN, stock] = medians.map((measured) => measured[from]);
      report({
        measure: `Mutagen engine, cold edit ${from === "local" ? "up" : "down"}, ${files.toLocaleString("en")} files`,
        unit: "ms",
        ours,
        peers: { "stock Mutagen": stock },
        target: "≥ 10× stock Mutagen",
        met: stock === undefined ? undefined : stock / ours >= 10,
      });
    }
  },
});

export const small = coldEdit(5000);
export const large = coldEdit(50_000);
