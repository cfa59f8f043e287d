import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Readable } from "node:stream";
import { codeOf } from "../../../platform/errors.ts";
import type { Environment } from "../../../platform/login-environment.ts";
import { endGroup, isGroupAlive, noteGroup } from "../../../platform/process-group.ts";
import { tunable } from "../../../platform/time.ts";
import { outputPipe } from "./output-pipe.ts";
import { MissingProgram } from "./program.ts";

export type Ending =
  | { kind: "exited"; code: number }
  | { kind: "signalled"; signal: NodeJS.Signals }
  | { kind: "timedOut" }
  | { kind: "cancelled" };

export interface GroupRun {
  file: string;
  args: string[];
  cwd: string;
  env: Environment;
  timeoutMs: number;
  signal?: AbortSignal;
  /** The link for which `endBackground` ends what the program leaves running. */
  link?: string;
  /** The chunk is valid only during the call. */
  onOutput(stream: "stdout" | "stderr", chunk: Buffer): void;
}

const STREAMS = ["stdout", "stderr"] as const;
const GRACE_MS = tunable("TOWLINE_KILL_GRACE_MS", 2000);
/** How long output may trail the program's exit. A background child can hold the pipes for ever. */
const TRAILING_MS = 200;
const BACKGROUND_CHECK_MS = 5000;

/** The groups that have outlived their call, and the link that started each. */
const background = new Map<number, string | undefined>();

/**
 * Runs a program as the leader of a new session, with no terminal and no input. A timeout or cancellation ends the
 * whole group. What it leaves in the background runs on, unheard, for as long as this worker does.
 */
export async function runGroup(run: GroupRun): Promise<Ending> {
  let heard = true;
  const hear = (stream: "stdout" | "stderr") => (chunk: Buffer) => heard && run.onOutput(stream, chunk);
  const pipes = [await outputPipe(hear("stdout")), await outputPipe(hear("stderr"))];
  let child: ChildProcess;
  try {
    if (run.signal?.aborted) return { kind: "cancelled" };
    child = spawn(run.file, run.args, {
      cwd: run.cwd,
      env: run.env,
      // On Windows a detached child has no console, without which PowerShell prints nothing.
      detached: process.platform !== "win32",
      windowsHide: true,
      stdio: ["ignore", ...pipes.map((pipe) => pipe?.writeEnd ?? ("pipe" as const))],
    });
  } finally {
    for (const pipe of pipes) if (pipe) closeSync(pipe.writeEnd);
  }
  const { pid } = child;
  if (pid === undefined) {
    const [error] = await once(child, "error");
    throw codeOf(error) === "ENOENT" ? new MissingProgram(run.file) : error;
  }
  const forget = noteGroup("device", pid);
  const closed = Promise.all(
    STREAMS.map((name, index) => closeOf(pipes[index]?.reader ?? child[name]?.on("data", hear(name)))),
  );
  const ending = await endingOf(child, run);
  if (ending.kind === "timedOut" || ending.kind === "cancelled") await endGroup(pid, GRACE_MS);
  await new Promise<unknown>((resolve) => {
    // The extra turn reads what is waiting in the pipes even when this process was kept from running.
    const trailing = setTimeout(() => setImmediate(resolve), TRAILING_MS);
    void closed.then(() => resolve(clearTimeout(trailing)));
  });
  heard = false;
  background.set(pid, run.link);
  if (run.signal?.aborted && ending.kind !== "cancelled") await endGroup(pid, GRACE_MS);
  setImmediate(forgetOnceEmpty, pid, forget);
  return ending;
}

export function endBackground(link: string): void {
  for (const [pid, owner] of background) if (owner === link) void endGroup(pid, GRACE_MS);
}

function closeOf(stream: Readable | undefined): Promise<void> {
  return new Promise((resolve) => (stream ? stream.on("error", () => {}).once("close", resolve) : resolve()));
}

function endingOf(child: ChildProcess, { timeoutMs, signal }: GroupRun): Promise<Ending> {
  return new Promise((resolve) => {
    const end = (ending: Ending): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      resolve(ending);
    };
    const cancel = (): void => end({ kind: "cancelled" });
    const timer = setTimeout(end, timeoutMs, { kind: "timedOut" });
    signal?.addEventListener("abort", cancel);
    child.once("exit", (code, by) => end(by ? { kind: "signalled", signal: by } : { kind: "exited", code: code ?? 1 }));
  });
}

function forgetOnceEmpty(pid: number, forget: () => void): void {
  if (isGroupAlive(pid)) return void setTimeout(forgetOnceEmpty, BACKGROUND_CHECK_MS, pid, forget).unref();
  background.delete(pid);
  forget();
}
