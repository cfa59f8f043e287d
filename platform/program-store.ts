// Putting programs under the state folder. A program is staged, probed and flushed before it gets its name there,
// and is the installed one only once the pointer names it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { open } from "node:fs/promises";
import path from "node:path";
import { writeFileAtomic } from "./atomic-file.ts";
import { bundlePath } from "./build.ts";
import { codeOf, unlessMissing } from "./errors.ts";
import { launcherPath, NODE_FILE, type Program, pointerPath, readInstallation, storedProgram } from "./installation.ts";
import { posixLauncher, windowsLauncher } from "./launcher.ts";
import { stateFolder, statePath } from "./paths.ts";
import { isAlive } from "./processes.ts";
import { copyNode, copyProgram } from "./program-copy.ts";
import { tunable } from "./time.ts";

const POINTER_FORMAT = 1;
const PROBE_MS = tunable("TOWLINE_PROBE_MS", 30_000);

/** Why a program does not run on this computer as the build that it claims to be, or `undefined` when it does. */
export function probeProgram({ build, folder, node }: Program): Promise<string | undefined> {
  const options = { timeout: PROBE_MS, killSignal: "SIGKILL", windowsHide: true } as const;
  return new Promise<string | undefined>((resolve) => {
    execFile(node, [bundlePath("cli/main", folder), "version", "--json"], options, (error, stdout, stderr) => {
      if (error?.killed) resolve(`it did not answer within ${PROBE_MS / 1000} s`);
      else if (error)
        resolve(`it failed with ${error.signal ?? error.code}: ${stderr.trim().slice(0, 300) || "no message"}`);
      else resolve(stdout.includes(JSON.stringify(build)) ? undefined : `it is not the build ${build}`);
    });
  }).catch(String);
}

/** Stores the program that `fill` makes in a new folder. It throws when that program does not run here. */
export async function storeProgram(build: string, fill: (staged: Program) => void | Promise<void>): Promise<Program> {
  const stored = storedProgram(build);
  if (existsSync(stored.node) && !(await probeProgram(stored))) return stored;
  const folder = path.join(stateFolder("program", "builds"), `.${process.pid}-${randomBytes(4).toString("hex")}`);
  const staged = { build, folder, node: path.join(folder, NODE_FILE) };
  try {
    await fill(staged);
    const fault = await probeProgram(staged);
    if (fault) throw new Error(`Towline ${build} does not run on this computer: ${fault}.`);
    await flushTree(folder);
    // Another command may have stored the same build meanwhile, and be running it.
    if (existsSync(stored.node) && !(await probeProgram(stored))) return stored;
    rmSync(stored.folder, { recursive: true, force: true });
    renameSync(folder, stored.folder);
    await flush(path.dirname(folder));
    return stored;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Stores a copy of a program that lies elsewhere: in a checkout, under npm, or where a release was unpacked. */
export function storeCopy(program: Program): Promise<Program> {
  return storeProgram(program.build, async (staged) => {
    copyProgram(program.folder, staged.folder);
    copyNode(program.node, staged.node);
    if (!(await probeProgram(staged))) return;
    // A Node that finds its libraries beside itself, as conda's and Homebrew's do, runs only where it is.
    rmSync(staged.node);
    symlinkSync(program.node, staged.node);
  });
}

/** Makes a stored program the installed one, in one step. */
export async function commitProgram(program: Program): Promise<void> {
  const { current, previous } = readInstallation();
  const before = current?.build === program.build ? previous : current;
  if (!existsSync(launcherPath())) {
    stateFolder("bin");
    writeFileAtomic(
      launcherPath(),
      process.platform === "win32" ? windowsLauncher() : posixLauncher(statePath()),
      0o755,
    );
  }
  writeFileAtomic(pointerPath(), `${[POINTER_FORMAT, program.build, before?.build].join(" ").trim()}\n`);
  await flush(path.dirname(pointerPath()));
}

/** Removes every program but the installed one, the one before it, and those that are still run. */
export function prunePrograms(running: string[]): void {
  const { current, previous } = readInstallation();
  const kept = [current?.build, previous?.build, ...running];
  const builds = statePath("program", "builds");
  for (const name of unlessMissing(() => readdirSync(builds)) ?? []) {
    const stager = Number(/^\.(\d+)-/.exec(name)?.[1]);
    if (kept.includes(name) || (stager > 0 && isAlive(stager))) continue;
    try {
      // Node goes first: a program without it counts as gone, and on Windows one that is running stays whole.
      rmSync(path.join(builds, name, NODE_FILE), { force: true });
      rmSync(path.join(builds, name), { recursive: true, force: true });
    } catch {
      // The next pruning tries again.
    }
  }
}

async function flushTree(folder: string): Promise<void> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await flushTree(path.join(folder, entry.name));
    else if (entry.isFile()) await flush(path.join(folder, entry.name));
  }
  await flush(folder);
}

async function flush(file: string): Promise<void> {
  try {
    const handle = await open(file, process.platform === "win32" ? "r+" : "r");
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    // Windows cannot open a folder, and some file systems cannot flush one.
    if (!["EISDIR", "EPERM", "EINVAL", "ENOTSUP"].includes(codeOf(error) ?? "")) throw error;
  }
}
