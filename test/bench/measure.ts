import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { World } from "../harness/world.ts";

export interface Row {
  measure: string;
  unit: string;
  ours: number;
  /** What each peer measured in this run; `undefined` for one that is not installed. */
  peers?: Record<string, number | undefined>;
  /** Set when more is better. */
  rate?: boolean;
  target?: string;
  /** `undefined` when the target needs a peer that is missing. */
  met?: boolean;
}

/** A `*.bench.ts` file exports these by name. `extended` ones take minutes, and run only when named or with `--all`. */
export interface Benchmark {
  extended?: boolean;
  run(world: World, report: (row: Row) => void): Promise<void>;
}

export function percentile(samples: number[], fraction: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * fraction))];
}

export const median = (samples: number[]) => percentile(samples, 0.5);

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function samples(count: number, sample: (index: number) => Promise<number>): Promise<number[]> {
  const taken = [];
  for (let index = 0; index < count; index++) taken.push(await sample(index));
  return taken;
}

/** The memory that only this process holds (USS), in MB. */
export function privateMegabytes(pid: number): number {
  const lines = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").matchAll(/^Private_(?:Clean|Dirty):\s+(\d+)/gm);
  return [...lines].reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) / 1024;
}

const TICKS_PER_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}
