import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import { codeOf } from "./errors.ts";
import { pollFor } from "./time.ts";

/** Names this boot of the computer, so that a pid from an earlier one is never taken for a live process. */
export function bootId(): string {
  if (process.platform === "linux") return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  if (process.platform === "darwin")
    return execFileSync("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"]).toString().trim();
  return String(Math.round((Date.now() / 1000 - uptime()) / 600));
}

/** Linux's facts about a process, or `undefined` when it is gone. */
export function processStat(
  pid: number,
): { state: string; parent: number; group: number; session: number; started: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const [state = "", parent, group, session] = fields;
    return { state, parent: Number(parent), group: Number(group), session: Number(session), started: fields[19] ?? "" };
  } catch {
    return undefined;
  }
}

/** Sends a signal to a process, or to a group by its negative id. False when there is none to get it. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) === "ESRCH" || codeOf(error) === "EPERM") return false;
    throw error;
  }
}

/** Whether one of this user's processes runs under that pid. One that has exited and is not yet reaped does not. */
export function isAlive(pid: number): boolean {
  return signalProcess(pid, 0) && processStat(pid)?.state !== "Z";
}

/** A stopped process is woken, so that it can hear the request. */
export function askToEnd(pid: number): void {
  signalProcess(pid, "SIGTERM");
  if (process.platform !== "win32") signalProcess(pid, "SIGCONT");
}

/** Asks a process to end, and kills it when the grace period is over. */
export async function endProcess(pid: number, graceMs: number): Promise<void> {
  askToEnd(pid);
  if (await pollFor(() => !isAlive(pid), graceMs)) return;
  signalProcess(pid, "SIGKILL");
  await pollFor(() => !isAlive(pid), 2000);
}
