import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { bundlePath } from "../platform/build.ts";
import type { Program } from "../platform/installation.ts";

/** Gives this command, with its arguments and its terminal, to another program, and exits as that one does. */
export async function rerunWith({ node, folder }: Program, env: Record<string, string> = {}): Promise<never> {
  const child = spawn(node, [bundlePath("cli/main", folder), ...process.argv.slice(2)], {
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  process.exit(code ?? 128 + constants.signals[signal]);
}
