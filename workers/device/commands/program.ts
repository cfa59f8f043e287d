import { type Environment, loginEnvironment } from "../../../platform/login-environment.ts";
import { noteGroup, signalGroup } from "../../../platform/process-group.ts";
import { DeadlineError, withDeadline } from "../../../platform/time.ts";

/** The program is not installed, or not on the login PATH. */
export class MissingProgram extends Error {
  constructor(file: string) {
    super(`${file} is not installed, or not on the login PATH.`);
  }
}

export interface ProgramOptions {
  timeoutMs?: number;
  env?: Environment;
  encoding?: "utf8" | "utf16le";
}

/** Runs a short helper program in the login environment, and gives what it printed. */
export async function runProgram(file: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const { timeoutMs = 30_000, encoding = "utf8" } = options;
  const { execa } = await import("execa");
  const env = { ...(await loginEnvironment()), ...options.env };
  const detached = process.platform !== "win32";
  const child = execa(file, args, { env, encoding, detached, extendEnv: false, stdin: "ignore", reject: false });
  const { pid } = child;
  const forget = pid === undefined ? undefined : noteGroup("device", pid);
  try {
    const result = await withDeadline(child, timeoutMs, `${file} did not answer within ${timeoutMs / 1000} s.`);
    if (!result.failed) return result.stdout;
    if (result.code === "ENOENT") throw new MissingProgram(file);
    throw new Error(`${file} failed: ${(result.stderr || result.shortMessage || "").trim().slice(-2000)}`);
  } catch (error) {
    if (error instanceof DeadlineError && pid !== undefined) signalGroup(pid, "SIGKILL");
    throw error;
  } finally {
    forget?.();
  }
}
