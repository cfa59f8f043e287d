// Which machine has room. Nothing here asks a machine or changes anything.
import { plural } from "../../../platform/text.ts";
import { writeSize } from "../../../protocol/caps.ts";
import type { Placement } from "../../../protocol/fleet.ts";

export interface Candidate {
  machine: string;
  /** Why it cannot take the work, whatever its labels and its room. */
  unfit?: string;
  labels: string[];
  freeMemory: number;
  cpus: number;
  load: number;
  /** Work that was placed there too lately to show in its load. */
  arriving: number;
}

export interface Choice extends Placement {
  /** Absent when none fits. */
  machine?: string;
}

const MEMORY_PER_CORE = 2 * 1024 ** 3;

/** In cores: what new work would get of the processors or of the memory, whichever runs out first. */
export function roomOf({ cpus, load, freeMemory, arriving }: Candidate): number {
  const busy = load + arriving;
  const cores = busy + 1 < cpus ? cpus - busy : cpus / (busy + 1);
  return Math.min(cores, freeMemory / MEMORY_PER_CORE / (1 + arriving));
}

export function choose(candidates: Candidate[], labels: string[]): Choice {
  const judged = candidates
    .map((candidate) => ({ ...candidate, unfit: candidate.unfit ?? lackOf(candidate, labels) }))
    .sort((a, b) => roomOf(b) - roomOf(a) || (a.machine < b.machine ? -1 : 1));
  const fitting = judged.filter(({ unfit }) => unfit === undefined);
  const [best] = fitting;
  const passedOver = judged
    .filter((other) => other !== best)
    .map((other) => ({ machine: other.machine, why: other.unfit ?? `It has no more room: ${describeRoom(other)}.` }));
  if (!best) return { why: "No machine fits.", passedOver };
  const having = labels.length > 0 ? `has ${labels.join(", ")} and ` : "";
  const standing =
    fitting.length > 1 ? `has the most room of the ${fitting.length} that fit` : "is the only one that fits";
  return { machine: best.machine, why: `It ${having}${standing}: ${describeRoom(best)}.`, passedOver };
}

function lackOf(candidate: Candidate, labels: string[]): string | undefined {
  const lacking = labels.filter((label) => !candidate.labels.includes(label));
  if (lacking.length === 0) return undefined;
  return `It lacks ${lacking.join(", ")}. Its owner can add a label there with: towline labels add LABEL`;
}

function describeRoom({ freeMemory, cpus, load, arriving }: Candidate): string {
  const lately = arriving > 0 ? `, ${plural(arriving, "job")} just placed` : "";
  return `${writeSize(freeMemory)} of memory free, load ${load.toFixed(1)} on ${plural(cpus, "core")}${lately}`;
}
