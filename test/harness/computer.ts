import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  chownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { copyProgram } from "../../platform/program-copy.ts";

export const repository = path.resolve(import.meta.dirname, "../..");
export const buildFolder: string = createRequire(import.meta.url)("../../scripts/current-build.cjs").currentBuild();
export const isRoot = process.getuid?.() === 0;

const NOBODY = 65534;

export interface ComputerOptions {
  /** Run as a user without privileges. When the tests themselves are not root's, that is always so. */
  unprivileged?: boolean;
  /** The name of the home folder. */
  home?: string;
  env?: Record<string, string | undefined>;
}

/** A scratch user account: its own home, a clean environment, and the real CLI. */
export class Computer {
  readonly scratch = realpathSync(mkdtempSync(path.join(tmpdir(), "towline-")));
  readonly home: string;
  readonly env: Record<string, string | undefined>;
  readonly user: { uid?: number; gid?: number };
  private readonly children: ChildProcess[] = [];
  /** The CLI's bundle. */
  cli = path.join(buildFolder, "cli-main.cjs");

  constructor({ unprivileged, home = "home", env }: ComputerOptions = {}) {
    this.user = unprivileged && isRoot ? { uid: NOBODY, gid: NOBODY } : {};
    chmodSync(this.scratch, 0o755);
    this.home = path.join(this.scratch, home);
    mkdirSync(this.home);
    this.env = {
      HOME: this.home,
      PATH: `${path.dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      DOCKER_HOST: `unix://${this.scratch}/docker.sock`,
      // Only a test that has made cgroups of its own lets sessions have any.
      TOWLINE_CGROUPS: "off",
      // Marks every process that this computer starts, however it detaches.
      TOWLINE_TEST_COMPUTER: this.scratch,
      ...(isRoot && !unprivileged && { TOWLINE_ALLOW_ROOT: "1" }),
      ...env,
    };
    if (this.user.uid) {
      chownSync(this.home, NOBODY, NOBODY);
      // The checkout may lie in a folder that only root can enter.
      copyProgram(buildFolder, path.join(this.scratch, "program"));
      this.cli = path.join(this.scratch, "program", "cli-main.cjs");
    }
  }

  path(...parts: string[]): string {
    return path.join(this.home, ...parts);
  }

  state(...parts: string[]): string {
    return path.join(this.env.TOWLINE_HOME ?? this.path(".towline"), ...parts);
  }

  /** Makes a folder in the home, with files in it, as this computer's user. */
  folder(name: string, files: Record<string, string | Uint8Array> = {}): string {
    const folder = this.path(name);
    mkdirSync(folder, { recursive: true });
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      writeFileSync(path.join(folder, file), content);
    }
    this.own();
    return folder;
  }

  /** Hands what the test has written in the home to this computer's user. */
  own(): void {
    if (this.user.uid) execFileSync("chown", ["-hR", `${NOBODY}:${NOBODY}`, this.home]);
  }

  /** Starts any program as this computer's user, and gathers what it prints. */
  spawn(file: string, args: string[], { env, ...options }: Parameters<typeof spawn>[2] = {}) {
    const child = spawn(file, args, { cwd: this.home, ...this.user, ...options, env: { ...this.env, ...env } });
    this.children.push(child);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
    return Object.assign(child, { output, ended });
  }

  /** Starts `towline ARGS` and leaves it running. */
  start(...args: string[]) {
    return this.spawn(process.execPath, [this.cli, ...args]);
  }

  /** Runs `towline ARGS`, whatever its exit code. */
  try(...args: string[]) {
    return this.start(...args).ended;
  }

  /** Runs `towline ARGS`, which must succeed, and gives its stdout. */
  async run(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.try(...args);
    if (code !== 0) throw new Error(`towline ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`);
    return stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.run(...args, "--json"));
  }

  status() {
    return this.json("status");
  }

  /** The pid in a process's pidfile, without the cost of a command. */
  pid(name: string): number {
    const file = name === "supervisor" ? this.state("supervisor.pid") : this.state("run", `${name}.pid`);
    return Number.parseInt(readFileSync(file, "utf8"), 10);
  }

  /** The live processes that were started from this computer, found by the mark in their environment. */
  processes(): { pid: number; command: string }[] {
    return readdirSync("/proc").flatMap((name) => {
      try {
        if (
          !/^\d+$/.test(name) ||
          !readFileSync(`/proc/${name}/environ`, "utf8").includes(`TOWLINE_TEST_COMPUTER=${this.scratch}\0`)
        )
          return [];
        return [{ pid: Number(name), command: readFileSync(`/proc/${name}/cmdline`, "utf8").replaceAll("\0", " ") }];
      } catch {
        return [];
      }
    });
  }

  /** Kills every process of this computer, as a power cut would. */
  async powerOff(): Promise<void> {
    // A server that sets its process title overwrites its environment, and the mark with it.
    for (const child of this.children.splice(0)) child.kill("SIGKILL");
    for (let left = this.processes(); left.length > 0; left = this.processes()) {
      for (const { pid } of left) signal(pid, "SIGKILL");
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  async dispose(): Promise<void> {
    await this.powerOff();
    if (!isRoot) execFileSync("chmod", ["-R", "u+rwX", this.scratch]);
    await once(spawn("rm", ["-rf", this.scratch]), "close");
  }
}

/** Signals a process that may have ended already. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended.
  }
}
