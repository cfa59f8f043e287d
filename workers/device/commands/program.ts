import { type Environment, loginEnvironment } from "../../../platform/login-environment.ts";

/** The program is not installed, or not on the login PATH. */
export class MissingProgram extends Error {}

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
  const result = await execa(file, args, {
    env,
    encoding,
    extendEnv: false,
    stdin: "ignore",
    timeout: timeoutMs,
    killSignal: "SIGKILL",
    reject: false,
  });
  if (!result.failed) return result.stdout;
  if (result.code === "ENOENT") throw new MissingProgram(`${file} is not installed, or not on the login PATH.`);
  if (result.timedOut) throw new Error(`${file} did not answer within ${timeoutMs / 1000} s.`);
  throw new Error(`${file} failed: ${(result.stderr || result.shortMessage || "").trim().slice(-2000)}`);
}
