// The git that Towline runs itself. What a repository or its files say must not make it run a command.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { devNull } from "node:os";
import type { Readable, Writable } from "node:stream";
import { codeOf } from "./errors.ts";
import { START_FOLDER } from "./start-folder.ts";

const SETTINGS = [`core.hooksPath=${devNull}`, "core.fsmonitor=false", "core.alternateRefsCommand=exit"].flatMap(
  (setting) => ["-c", setting],
);

const MAX_OUTPUT_BYTES = 100_000_000;

export interface GitOptions {
  cwd: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
  input?: string;
  /** Git is ended once it has printed this much. */
  maxBytes?: number;
}

export interface GitResult {
  ok: boolean;
  /** Whether the output passed `maxBytes`. */
  cut: boolean;
  /** Without the final line break. */
  stdout: string;
  stderr: string;
}

/** The caller's own `GIT_DIR` and its like would point git at another repository. */
function gitEnvironment(extra?: Record<string, string>): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!EXEC_PATH$)/.test(name));
  // With no protocol allowed, a partial clone cannot start a fetch for an object that it lacks.
  const own = { LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", GIT_ALLOW_PROTOCOL: "none" };
  return { ...Object.fromEntries(inherited), ...own, GIT_NO_LAZY_FETCH: "1", ...extra };
}

function spawnGit(args: string[], { cwd, env }: GitOptions): ChildProcessByStdio<Writable, Readable, null> {
  return spawn("git", ["-C", cwd, ...SETTINGS, ...args], {
    cwd: START_FOLDER,
    env: gitEnvironment(env),
    stdio: ["pipe", "pipe", "ignore"],
    windowsHide: true,
  });
}

/** Runs git, whatever its exit code. It rejects only when git cannot be started or is cancelled. */
export async function tryGit(
  args: string[],
  { cwd, env, signal, input, maxBytes = MAX_OUTPUT_BYTES }: GitOptions,
): Promise<GitResult> {
  const { execa } = await import("execa");
  const result = await execa("git", ["-C", cwd, ...SETTINGS, ...args], {
    cwd: START_FOLDER,
    env: gitEnvironment(env),
    extendEnv: false,
    input: input ?? "",
    encoding: "buffer",
    maxBuffer: maxBytes,
    cancelSignal: signal,
    stripFinalNewline: false,
    reject: false,
  });
  signal?.throwIfAborted();
  if (codeOf(result) === "ENOENT") throw new Error("git cannot be started. Install git.");
  const text = (bytes?: Uint8Array): string =>
    Buffer.from(bytes ?? [])
      .toString()
      .replace(/\n$/, "");
  return { ok: !result.failed, cut: result.isMaxBuffer, stdout: text(result.stdout), stderr: text(result.stderr) };
}

/** Runs git, which must succeed, and gives its output. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (ok) return stdout;
  const lines = stderr.trim().split("\n");
  const reason = lines.find((line) => /^(fatal|error):/.test(line)) ?? lines.at(-1) ?? "";
  throw new Error(`git ${args[0]} failed: ${reason.slice(0, 500)}`);
}

/** Whether git succeeds with no more output than that. None of it is kept. */
export function printsAtMost(maxBytes: number, args: string[], options: GitOptions): Promise<boolean> {
  const child = spawnGit(args, options);
  let bytes = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > maxBytes) child.kill();
  });
  return new Promise((resolve, reject) => {
    child.once("error", reject).once("close", (code) => resolve(code === 0 && bytes <= maxBytes));
  });
}

/** The serving end of a fetch. Git holds it safe to run in a repository that someone else owns. */
export function spawnUploadPack(folder: string): ChildProcessByStdio<Writable, Readable, null> {
  return spawnGit(["-c", "safe.directory=*", "upload-pack", "--timeout=600", "."], { cwd: folder });
}
