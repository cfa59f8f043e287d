import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { bundlePath } from "../platform/build.ts";
import { ownProgram, type Program } from "../platform/installation.ts";

/** Gives this command, with its arguments and its terminal, to another program, and exits as that one does. */
export function rerunWith(program: Program): Promise<never> {
  const child = rerun(program);
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  return exitWith(child);
}

/**
 * A hub may run a command that stops the device worker, which then ends that command's process group. This returns
 * only in a copy of the command that has left the group, and so gets to finish.
 */
export async function leaveProcessGroup(): Promise<void> {
  if (process.platform === "win32" || process.env.TOWLINE_OWN_GROUP) return void delete process.env.TOWLINE_OWN_GROUP;
  await exitWith(rerun(ownProgram, { detached: true, env: { ...process.env, TOWLINE_OWN_GROUP: "1" } }));
}

function rerun({ node, folder }: Program, options: SpawnOptions = {}): ChildProcess {
  return spawn(node, [bundlePath("cli/main", folder), ...process.argv.slice(2)], { stdio: "inherit", ...options });
}

async function exitWith(child: ChildProcess): Promise<never> {
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  process.exit(code ?? 128 + constants.signals[signal]);
}
