// TOWLINE_BENCH_FILES and TOWLINE_BENCH_MB set the sizes, and TOWLINE_BENCH_PEERS the peers: some names, or `none`.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import path from "node:path";
import type { Side } from "../../protocol/sync-files.ts";
import { sleep } from "../harness/wait.ts";
import { World } from "../harness/world.ts";
import { type Benchmark, cpuSeconds, median, privateMegabytes, type Row, samples, timed } from "./measure.ts";
import { type Contender, PEERS, towline } from "./sync-contenders.ts";
import { arrival, fileAt, holds, MIB, plantTree, setting, timeEdit } from "./sync-tree.ts";

const count = (files: number) => `${files.toLocaleString("en")} files`;

/** Writes out what is cached, so that nobody pays for what came before. */
const quiesce = () => execFileSync("sync");

interface Race {
  plant(root: string): void;
  roundTripMs?: number;
  /** The peers that take part. */
  peers?: string[];
  measure(contender: Contender, firstSyncMs: number): Promise<number[]>;
}

/** Runs each contender alone on the same tree, and gives `ours` and `peers` for each figure that `measure` takes. */
async function race(outer: World, { plant, roundTripMs = 0, peers = Object.keys(PEERS), measure }: Race) {
  const chosen = peers.filter((name) => process.env.TOWLINE_BENCH_PEERS?.includes(name) ?? true);
  const results = [];
  // Nothing is deleted until all have run: ext4 is slow to make files just after many were deleted.
  const worlds = [towline, ...chosen.map((name) => PEERS[name])].map((entrant) => ({ entrant, world: new World() }));
  for (const { entrant, world } of worlds) {
    outer.defer(() => world.dispose());
    const contender = await entrant(world, roundTripMs);
    if (contender) plant(contender.remote);
    quiesce();
    results.push(contender && (await measure(contender, await timed(() => contender.start()))));
    await contender?.stop();
  }
  const [ours = [], ...theirs] = results;
  return ours.map((figure, at) => ({
    ours: figure,
    peers: Object.fromEntries(chosen.map((name, peer) => [name, theirs[peer]?.[at]])),
  }));
}

/** The median time until an edit of a file that has not been touched before shows on the other side. */
async function editLatency(contender: Contender, from: Side, files: number): Promise<number> {
  const times: number[] = [];
  const deadline = Date.now() + 10_000;
  while (times.length < 3 || (times.length < 21 && Date.now() < deadline)) {
    await sleep(100);
    times.push(await timeEdit(contender, from, Math.floor(Math.random() * files)));
  }
  return median(times);
}

function editBenchmark(standardFiles: number, roundTripMs = 0): Benchmark {
  return {
    extended: standardFiles > 50_000,
    async run(world, report) {
      const files = setting("FILES", standardFiles);
      const rows = await race(world, {
        plant: (root) => plantTree(root, files, files * 1000),
        roundTripMs,
        measure: async (contender) => {
          quiesce();
          await sleep(2000);
          return [await editLatency(contender, "local", files), await editLatency(contender, "remote", files)];
        },
      });
      for (const [at, way] of ["to the workspace", "from the workspace"].entries()) {
        const line = roundTripMs ? `, ${roundTripMs} ms round trip` : "";
        const target = roundTripMs ? {} : { target: "≤ 25 ms", met: rows[at].ours <= 25 };
        report({ measure: `Edit visible ${way}, ${count(files)}${line}, p50`, unit: "ms", ...rows[at], ...target });
      }
    },
  };
}

export const editSmall = editBenchmark(5000);
export const editLarge = editBenchmark(50_000);
export const editHuge = editBenchmark(500_000);
export const roundTrip = editBenchmark(5000, 40);

const treeFiles = setting("FILES", 48_600);
const treeMegabytes = setting("MB", Math.round((treeFiles * 860) / 48_600));
const plantLargeTree = (root: string) => plantTree(root, treeFiles, treeMegabytes * 1e6);

function twiceTheBest({ ours, peers = {} }: Pick<Row, "ours" | "peers">): boolean | undefined {
  const figures = Object.keys(PEERS).map((name) => peers[name]);
  return figures.includes(undefined) ? undefined : ours * 2 <= Math.min(...figures);
}

export const firstSync: Benchmark = {
  async run(world, report) {
    const [row] = await race(world, {
      plant: plantLargeTree,
      measure: async ({ local, remote }, firstSyncMs) => {
        execFileSync("diff", ["-rq", local, remote]);
        return [firstSyncMs / 1000];
      },
    });
    const measure = `First sync, ${count(treeFiles)}, ${treeMegabytes} MB`;
    report({ measure, unit: "s", ...row, target: "≥ 2× the fastest", met: twiceTheBest(row) });
  },
};

export const idle: Benchmark = {
  async run(world, report) {
    const seconds = setting("IDLE_SECONDS", 30);
    const [cpu, memory] = await race(world, {
      plant: plantLargeTree,
      peers: ["mutagen"],
      measure: async (contender) => {
        await sleep(seconds * 1000);
        const pids = contender.pids();
        const total = (read: (pid: number) => number) => pids.reduce((sum, pid) => sum + read(pid), 0);
        const before = total(cpuSeconds);
        await sleep(seconds * 1000);
        return [((total(cpuSeconds) - before) * 60) / seconds, total(privateMegabytes)];
      },
    });
    const what = `${count(treeFiles)}, both ends`;
    report({ measure: `Idle CPU, ${what}`, unit: "s/min", ...cpu, target: "≤ 0.2", met: cpu.ours <= 0.2 });
    report({
      measure: `Idle private memory, ${what}`,
      unit: "MB",
      ...memory,
      target: "≤ 120",
      met: memory.ours <= 120,
    });
  },
};

export const branchSwitch: Benchmark = {
  async run(world, report) {
    const changed = Array.from({ length: Math.min(2000, treeFiles) }, (_, index) =>
      fileAt(index * Math.max(1, Math.floor(treeFiles / 2000))),
    );
    const [row] = await race(world, {
      plant: (root) => plantTree(root, treeFiles, treeFiles * 4000),
      measure: async (contender) => {
        const switchBranch = async (branch: number) => {
          quiesce();
          await sleep(1000);
          const textOf = (file: string) => `// ${file} on branch ${branch}\n`.repeat(100 + branch);
          // As git does, each file is removed and made again. The clock starts when the last is written.
          for (const file of changed) {
            fs.rmSync(path.join(contender.remote, file));
            fs.writeFileSync(path.join(contender.remote, file), textOf(file));
          }
          const waiting = [...changed];
          return timed(async () => {
            await contender.carry?.("remote");
            await arrival(() => {
              while (waiting.length > 0 && holds(path.join(contender.local, waiting.at(-1)), textOf(waiting.at(-1))))
                waiting.pop();
              return waiting.length === 0;
            });
          });
        };
        return [median(await samples(3, switchBranch))];
      },
    });
    report({ measure: `Branch switch of ${count(changed.length)} in ${count(treeFiles)}`, unit: "ms", ...row });
  },
};

export const changedBlock: Benchmark = {
  async run(world, report) {
    const megabytes = setting("MB", 2048);
    const [time, memory] = await race(world, {
      plant: (root) => {
        for (let block = 0; block < megabytes; block++) fs.appendFileSync(path.join(root, "large"), randomBytes(MIB));
      },
      measure: async (contender) => {
        quiesce();
        await sleep(4000);
        const { ino } = fs.statSync(path.join(contender.local, "large"));
        let peak = 0;
        const sampler = setInterval(() => {
          peak = Math.max(
            peak,
            contender.pids().reduce((sum, pid) => sum + megabytesIfAlive(pid), 0),
          );
        }, 200);
        const ms = await timed(async () => {
          const fd = fs.openSync(path.join(contender.remote, "large"), "r+");
          fs.writeSync(fd, "changed", (megabytes / 2) * MIB + 100);
          fs.closeSync(fd);
          await contender.carry?.("remote", "large");
          await arrival(() => fs.statSync(path.join(contender.local, "large"), { throwIfNoEntry: false })?.ino !== ino);
        });
        clearInterval(sampler);
        execFileSync("cmp", [path.join(contender.local, "large"), path.join(contender.remote, "large")]);
        return [ms / 1000, peak];
      },
    });
    report({ measure: `One changed block in a file of ${megabytes} MiB`, unit: "s", ...time });
    report({ measure: "Peak private memory meanwhile, both ends", unit: "MB", ...memory });
  },
};

function megabytesIfAlive(pid: number): number {
  try {
    return privateMegabytes(pid);
  } catch {
    return 0;
  }
}

export const reconnect: Benchmark = {
  async run(world, report) {
    const [row] = await race(world, {
      plant: (root) => plantTree(root, treeFiles, treeFiles * 1000),
      measure: async (contender) => {
        const once = async () => {
          await contender.disconnect().catch(() => {});
          await sleep(500);
          return timed(() => contender.reconnect());
        };
        return [median(await samples(3, once))];
      },
    });
    report({ measure: `Reconnect and flush with nothing changed, ${count(treeFiles)}`, unit: "ms", ...row });
  },
};
