import { restoreFromTrash } from "../restore.ts";
import { Trash } from "../trash.ts";
import { applySteps } from "./apply.ts";
import { hashBlocks, hashFiles, readBlock, readFiles } from "./content.ts";
import { explain } from "./failure.ts";
import { startPartial, tidy, writeBlock } from "./partial.ts";

const listTrash = ({ trash, under }: { trash: string; under: string }) => new Trash(trash).list(under);

/** The blocking jobs, each of which runs the same on the pool and on the calling thread. */
const tasks = {
  applySteps,
  hashBlocks,
  hashFiles,
  listTrash,
  readBlock,
  readFiles,
  restoreFromTrash,
  startPartial,
  tidy,
  writeBlock,
};

export type TaskName = keyof typeof tasks;
export type TaskInput<Name extends TaskName> = Parameters<(typeof tasks)[Name]>[0];
export type TaskOutput<Name extends TaskName> = ReturnType<(typeof tasks)[Name]>;

export function runTask<Name extends TaskName>(name: Name, input: TaskInput<Name>): TaskOutput<Name> {
  try {
    return (tasks[name] as (input: TaskInput<Name>) => TaskOutput<Name>)(input);
  } catch (error) {
    throw new Error(explain(error));
  }
}
