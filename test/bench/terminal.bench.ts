import { writeFileSync } from "node:fs";
import { PROMPT } from "../harness/sessions.ts";
import { sleep } from "../harness/wait.ts";
import type { World } from "../harness/world.ts";
import { type Benchmark, median, privateMegabytes, samples, timed } from "./measure.ts";
import { type Path, peerPaths, towlinePath } from "./terminal-paths.ts";

const BULK_MEGABYTES = 50;
const FLOOD_MS = 1500;
/** A peer that has shown no prompt by then is reported with this figure, which flatters it. */
const PATIENCE_MS = 5000;

/** A shell at its prompt, read as fast as possible until `limit` makes the line slow. */
async function openShell(path: Path) {
  let bytesPerMs = Number.POSITIVE_INFINITY;
  let freeAt = 0;
  let tail = Buffer.alloc(0);
  let waiting: { text: string; found(): void } | undefined;
  const show = (bytes: Buffer, done?: () => void) => {
    done?.();
    const seam = Buffer.concat([tail, bytes.subarray(0, 16)]);
    tail = (bytes.length < 16 ? seam : bytes).subarray(-16);
    if (waiting && (seam.includes(waiting.text) || bytes.includes(waiting.text))) waiting.found();
  };
  const sees = (text: string) =>
    new Promise<void>((found) => {
      tail = Buffer.alloc(0);
      waiting = { text, found };
    });
  const prompt = sees(PROMPT);
  const connection = await path((bytes, done) => {
    if (bytesPerMs === Number.POSITIVE_INFINITY) return show(bytes, done);
    freeAt = Math.max(freeAt, performance.now()) + bytes.length / bytesPerMs;
    const arrives = freeAt;
    if (arrives - performance.now() > 5) connection.pause();
    setTimeout(() => {
      show(bytes, done);
      if (freeAt === arrives) connection.resume();
    }, arrives - performance.now());
  });
  await prompt;
  await sleep(100);
  return {
    ...connection,
    limit(bytesPerSecond: number) {
      bytesPerMs = bytesPerSecond / 1000;
    },
    /** How long it takes from sending the one to seeing the other. */
    time: (sent: string, seen: string) => timed(() => Promise.all([sees(seen), connection.send(sent)])),
  };
}

/** Measures every path in turn, each round on a fresh shell, and gives the medians. */
async function compare(
  paths: Record<string, Path | undefined>,
  rounds: number,
  measure: (shell: Awaited<ReturnType<typeof openShell>>, name: string) => Promise<number>,
) {
  const taken: Record<string, number[]> = {};
  for (let round = 0; round < rounds; round++) {
    for (const [name, path] of Object.entries(paths)) {
      if (!path) continue;
      const shell = await openShell(path);
      taken[name] = [...(taken[name] ?? []), await measure(shell, name)];
      await shell.close();
    }
  }
  const { ours, ...peers } = Object.fromEntries(
    Object.keys(paths).map((name) => [name, taken[name] && median(taken[name])]),
  );
  return { ours, peers };
}

async function allPaths(world: World) {
  const towline = await towlinePath(world);
  return { towline, paths: { ours: towline.open, ...(await peerPaths(world)) } };
}

export const echo: Benchmark = {
  async run(world, report) {
    const { paths } = await allPaths(world);
    const result = await compare(paths, 3, async (shell) => {
      const keys = await samples(150, async (index) => {
        await sleep(10);
        if (index % 50 === 49) await shell.time("\x15\r", PROMPT).then(() => sleep(10));
        return shell.time("z", "z");
      });
      return median(keys);
    });
    report({ measure: "Key echo, p50", unit: "ms", ...result, target: "≤ 1 ms", met: result.ours <= 1 });
  },
};

export const bulk: Benchmark = {
  async run(world, report) {
    const { towline, paths } = await allPaths(world);
    const file = towline.machine.path("bulk.txt");
    const lines = Array.from(
      { length: BULK_MEGABYTES * 12_500 },
      (_, index) => `${String(index).padEnd(79, " lorem ipsum")}\n`,
    );
    writeFileSync(file, lines.join(""));
    let memory = 0;
    const result = await compare(paths, 3, async (shell, name) => {
      const ms = await shell.time(`cat ${file}; echo fin$((6*7))\r`, "fin42");
      if (name === "ours") memory = privateMegabytes(towline.machine.pid(`s-${towline.ids.at(-1)}`));
      return (1000 * BULK_MEGABYTES) / ms;
    });
    const bar = result.peers["ttyd + tmux"];
    report({
      measure: `cat of ${BULK_MEGABYTES} MB, to the prompt`,
      unit: "MB/s",
      rate: true,
      ...result,
      target: "≥ ttyd + tmux",
      met: bar && result.ours >= bar,
    });
    report({ measure: "A holder's private memory after that", unit: "MB", ours: memory });
  },
};

export const interrupt: Benchmark = {
  async run(world, report) {
    const { paths } = await allPaths(world);
    for (const rate of [1_000_000, 100_000]) {
      const measure = async (shell: Awaited<ReturnType<typeof openShell>>) => {
        shell.limit(rate);
        shell.send("yes\r");
        await sleep(FLOOD_MS + 100 * Math.random());
        return Promise.race([shell.time("\x03", PROMPT), sleep(PATIENCE_MS, PATIENCE_MS)]);
      };
      const { ours } = await compare({ ours: paths.ours }, 3, measure);
      const { peers } = await compare({ ...paths, ours: undefined }, 1, measure);
      const name = `Ctrl-C in a flood, viewer at ${rate / 1000} KB/s (waiting ${PATIENCE_MS} ms at most)`;
      report({ measure: name, unit: "ms", ours, peers, target: "≤ 300 ms", met: ours <= 300 });
    }
  },
};
