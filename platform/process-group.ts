// A worker's children each lead a process group. A note on disk for each lets the supervisor end them when the
// worker dies without the chance to.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "./errors.ts";
import { statePath } from "./paths.ts";
import { bootId, isAlive, processStat, signalProcess } from "./processes.ts";
import { START_FOLDER } from "./start-folder.ts";
import { pollFor } from "./time.ts";

const KILL_MS = 500;

const noted = new Set<string>();
let thisBoot: string | undefined;
let thisProcess: string | undefined;

/** Notes a child that was spawned `detached`. Call the result once the group has ended or may stay. */
export function noteGroup(owner: string, pid: number): () => void {
  thisBoot ??= bootId();
  thisProcess ??= identity(process.pid);
  const note = statePath("run", "groups", `${owner}_${thisBoot}_${identity(pid)}_${thisProcess}`);
  try {
    mkdirSync(path.dirname(note), { recursive: true, mode: 0o700 });
    writeFileSync(note, "");
  } catch {
    // On a full disk the command still runs; only the clean-up after a crash is lost.
  }
  noted.add(note);
  return () => {
    noted.delete(note);
    rmSync(note, { force: true });
  };
}

/** Whether a group that this process noted still runs. */
export function holdsGroups(): boolean {
  return noted.size > 0;
}

function identity(pid: number): string {
  return `${pid}_${processStat(pid)?.started ?? Date.now()}`;
}

/** Kills this process's groups, and those that a dead one of that name left. An upgrade runs two side by side. */
export function reapGroups(owner: string): void {
  const folder = statePath("run", "groups");
  for (const note of unlessMissing(() => readdirSync(folder)) ?? []) {
    const [name, boot, pid, started = "", parent, parentStarted = ""] = note.split("_");
    if (name !== owner) continue;
    thisBoot ??= bootId();
    const isAnothers = Number(parent) !== process.pid && isAlive(Number(parent));
    if (boot === thisBoot && isAnothers && !isReused(Number(parent), parentStarted)) continue;
    if (boot === thisBoot && !isReused(Number(pid), started)) signalGroup(Number(pid), "SIGKILL");
    rmSync(path.join(folder, note), { force: true });
  }
}

/** A group's id is not given out again while it has members, so only a live leader can be a stranger. */
function isReused(pid: number, started: string): boolean {
  if (!signalProcess(pid, 0)) return false;
  if (process.platform === "linux") return processStat(pid)?.started !== started;
  const [file, ...args] =
    process.platform === "win32"
      ? (["powershell", "-NoProfile", "-Command", `(Get-Process -Id ${pid}).StartTime.ToString('o')`] as const)
      : (["/bin/ps", "-o", "lstart=", "-p", String(pid)] as const);
  try {
    return !(
      Date.parse(
        execFileSync(file, args, { env: { ...process.env, LC_ALL: "C" } })
          .toString()
          .trim(),
      ) <= Number(started)
    );
  } catch {
    return true;
  }
}

export function isGroupAlive(pid: number): boolean {
  return signalProcess(process.platform === "win32" ? pid : -pid, 0);
}

export function signalGroup(pid: number, signal: "SIGTERM" | "SIGKILL"): void {
  if (process.platform === "win32") {
    execFile("taskkill", ["/pid", String(pid), "/t", "/f"], { cwd: START_FOLDER, windowsHide: true }, () => {});
    return;
  }
  for (const group of new Set([pid, ...(members(pid) ?? []).map(({ group }) => group)])) signalProcess(-group, signal);
}

/** On Linux, the live processes of the leader's group and session: `timeout` and job control make groups of their own. */
function members(leader: number): { pid: number; group: number }[] | undefined {
  if (process.platform !== "linux") return undefined;
  return readdirSync("/proc").flatMap((name) => {
    const pid = Number(name);
    const stat = pid > 0 ? processStat(pid) : undefined;
    return stat && stat.state !== "Z" && [stat.group, stat.session].includes(leader) ? { pid, group: stat.group } : [];
  });
}

/** Asks a whole group to end, and kills what is left after the grace period. True when that was needed. */
export async function endGroup(pid: number, graceMs: number): Promise<boolean> {
  signalGroup(pid, "SIGTERM");
  let left = members(pid);
  const hasEnded = (): boolean => {
    if (!left) return !isGroupAlive(pid);
    if (!left.some((member) => isAlive(member.pid))) left = members(pid);
    return left?.length === 0;
  };
  if (await pollFor(hasEnded, graceMs)) return false;
  signalGroup(pid, "SIGKILL");
  await pollFor(hasEnded, KILL_MS);
  return true;
}
