import { move, transferableSymbol, valueSymbol } from "piscina";
import { movableData, releaseData } from "../buffers.ts";
import { runTask, type TaskInput, type TaskName } from "./tasks.ts";

export function run({ name, input }: { name: TaskName; input: TaskInput<TaskName> }): unknown {
  const output = runTask(name, input);
  releaseData(input);
  const movable = movableData(output);
  return movable.length > 0 ? move({ [transferableSymbol]: movable, [valueSymbol]: Object(output) }) : output;
}
