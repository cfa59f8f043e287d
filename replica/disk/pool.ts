import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import { bundlePath } from "../../platform/build.ts";
import { movableData } from "../buffers.ts";
import { shrinkAfterBurst } from "../shrink.ts";
import { runTask, type TaskInput, type TaskName, type TaskOutput } from "./tasks.ts";

export const THREADS = Math.min(4, Math.max(2, availableParallelism()));
const IDLE_MS = 3000;

let pool: Promise<Piscina> | undefined;

/** Runs a job on the process's pool, whose threads leave when idle. The input's `data` is handed over. */
export async function onPool<Name extends TaskName>(name: Name, input: TaskInput<Name>): Promise<TaskOutput<Name>> {
  shrinkAfterBurst();
  pool ??= import("piscina").then(
    ({ Piscina }) =>
      new Piscina({
        filename: bundlePath("replica/disk/tasks.thread"),
        name: "run",
        minThreads: 0,
        maxThreads: THREADS,
        idleTimeout: IDLE_MS,
        recordTiming: false,
      }),
  );
  return (await pool).run({ name, input }, { transferList: movableData(input) });
}

/** A job this small takes less time than waking a thread. */
export const isSmall = (files: number, bytes: number): boolean => files <= 16 && bytes <= 1024 * 1024;

export async function runSized<Name extends TaskName>(
  name: Name,
  input: TaskInput<Name>,
  small: boolean,
): Promise<TaskOutput<Name>> {
  return small ? runTask(name, input) : onPool(name, input);
}
