import { homedir } from "node:os";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { commandEnvironment } from "./environment.ts";
import { type Ending, type GroupRun, runGroup } from "./run-group.ts";

export type OnLine = (line: string) => void;

const MAX_LINE_LENGTH = 4000;
const LINES_IN_ERROR = 20;

/** Runs a program, handing over each line of both streams as it comes. A failure is thrown with its last lines. */
export async function runLines(
  run: Pick<GroupRun, "file" | "args" | "timeoutMs" | "signal">,
  onLine: OnLine,
): Promise<void> {
  const last: string[] = [];
  const hear = (printed: string): void => {
    const line = stripVTControlCharacters(printed).trimEnd();
    if (line === "") return;
    if (last.push(line) > LINES_IN_ERROR) last.shift();
    onLine(line);
  };
  const lines = { stdout: lineSplitter(hear), stderr: lineSplitter(hear) };
  const env = await commandEnvironment();
  const ending = await runGroup({ ...run, env, cwd: homedir(), onOutput: (stream, chunk) => lines[stream](chunk) });
  for (const split of Object.values(lines)) split(Buffer.from("\n"));
  if (ending.kind !== "exited" || ending.code !== 0)
    throw new Error([`${run.file} ${failure(ending, run.timeoutMs)}.`, ...last].join("\n"));
}

/** A progress bar's carriage return ends a line too. */
function lineSplitter(onLine: OnLine): (chunk: Buffer) => void {
  const decoder = new StringDecoder();
  let open = "";
  return (chunk) => {
    const lines = (open + decoder.write(chunk)).split(/[\r\n]/);
    open = (lines.pop() ?? "").slice(0, MAX_LINE_LENGTH + 1);
    for (const line of lines) onLine(line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line);
  };
}

function failure(ending: Ending, timeoutMs: number): string {
  if (ending.kind === "exited") return `failed with exit code ${ending.code}`;
  if (ending.kind === "signalled") return `was killed by ${ending.signal}`;
  return ending.kind === "timedOut" ? `did not finish within ${timeoutMs / 1000} s` : "was cancelled";
}
