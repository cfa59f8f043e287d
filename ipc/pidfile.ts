import { readdirSync, readFileSync } from "node:fs";
import { unlessMissing } from "../platform/errors.ts";
import { statePath } from "../platform/paths.ts";
import { isListening } from "./client.ts";

/** Holds `pid boot build`. The listening socket is the ownership; this file only says who listens. */
export function pidfilePath(name: string): string {
  return name === "supervisor" ? statePath("supervisor.pid") : statePath("run", `${name}.pid`);
}

/** The process that listens under that name, even a frozen one. A pidfile with no listener is stale. */
export async function listeningProcess(name: string): Promise<{ pid: number; build: string } | undefined> {
  if (!(await isListening(name))) return undefined;
  const [pid, , build = ""] = (unlessMissing(() => readFileSync(pidfilePath(name), "utf8")) ?? "").trim().split(" ");
  return Number(pid) > 0 ? { pid: Number(pid), build } : undefined;
}

export async function listeningPid(name: string): Promise<number | undefined> {
  return (await listeningProcess(name))?.pid;
}

/** The builds that this home's processes run, the hub and the holders of sessions among them. */
export async function runningBuilds(): Promise<string[]> {
  const processes = await Promise.all(["supervisor", ...claimedNames()].map(listeningProcess));
  return processes.flatMap((running) => running?.build ?? []);
}

/** The names that processes other than the supervisor have claimed. Some may be stale. */
export function claimedNames(): string[] {
  const files = unlessMissing(() => readdirSync(statePath("run"))) ?? [];
  return files.filter((file) => file.endsWith(".pid")).map((file) => file.slice(0, -".pid".length));
}
