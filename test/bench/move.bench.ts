// TOWLINE_BENCH_FILES and TOWLINE_BENCH_MB set the sizes.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import path from "node:path";
import { isOver } from "../../protocol/move-words.ts";
import { TwoMachines } from "../harness/moves.ts";
import { untilState } from "../harness/sessions.ts";
import type { World } from "../harness/world.ts";
import { type Benchmark, type Row, timed } from "./measure.ts";
import { PEERS } from "./sync-contenders.ts";
import { fileAt, plantTree, setting } from "./sync-tree.ts";

const peakMegabytes = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

/** Writes out what is cached first, so that nobody pays for what came before. */
async function seconds(work: () => unknown): Promise<number> {
  execFileSync("sync");
  return (await timed(work)) / 1000;
}

/** Ours is timed from the request until the session runs on the other machine. rsync's connection is open already. */
async function race(world: World, what: string, plant: (root: string) => void, edited: string): Promise<Row[]> {
  const edit = (root: string) => appendFileSync(path.join(root, edited), "edited");
  const pair = await new TwoMachines(world).start({ fixture: false });
  const { hub, laptop, server } = pair;
  const [here, there] = [laptop.folder("work/app"), server.path("work/app")];
  plant(here);
  const { id } = await hub.api.session.start({ machine: "laptop", kind: "shell", dir: here });
  async function move(to: string): Promise<number> {
    await untilState(hub, id, "idle");
    const time = await seconds(async () => {
      await hub.api.move.start({ session: id, to });
      for await (const _ of await hub.api.event.changes()) if (isOver((await pair.latest(id))?.step ?? "failed")) break;
    });
    const { step, problem } = await pair.ended(id);
    if (step !== "done") throw new Error(problem);
    execFileSync("diff", ["-rq", here, there]);
    return time;
  }
  const out = await move("server");
  const peaks = { source: laptop.pid("sessions"), destination: server.pid("sessions"), hub: hub.process.pid ?? 0 };
  const memory = Object.entries(peaks).map(([who, pid]) => ({
    measure: `Peak resident memory of the ${who}, ${what}`,
    unit: "MB",
    ours: peakMegabytes(pid),
  }));
  edit(there);
  const back = await move("laptop");

  const rsync = await PEERS.rsync(world, 0);
  if (rsync) plant(rsync.remote);
  const theirOut = rsync && (await seconds(() => rsync.start()));
  if (rsync) edit(rsync.local);
  const theirBack = rsync && (await seconds(() => rsync.carry?.("local")));
  const met = theirOut === undefined ? undefined : out <= theirOut;
  return [
    { measure: `Move, ${what}`, unit: "s", ours: out, peers: { rsync: theirOut }, target: "≥ rsync over SSH", met },
    { measure: `Move back after one edit, ${what}`, unit: "s", ours: back, peers: { rsync: theirBack } },
    ...memory,
  ];
}

export const manyFiles: Benchmark = {
  async run(world, report) {
    const files = setting("FILES", 50_000);
    const megabytes = setting("MB", Math.round((files * 860) / 50_000));
    const what = `${files.toLocaleString("en")} files, ${megabytes} MB`;
    (await race(world, what, (root) => plantTree(root, files, megabytes * 1e6), fileAt(1))).forEach(report);
  },
};

export const largeFile: Benchmark = {
  extended: true,
  async run(world, report) {
    const megabytes = setting("MB", 5000);
    const plant = (root: string) => {
      for (let left = megabytes; left > 0; left -= 50)
        appendFileSync(path.join(root, "large.bin"), randomBytes(Math.min(50, left) * 1e6));
    };
    (await race(world, `one file of ${megabytes} MB`, plant, "large.bin")).forEach(report);
  },
};
