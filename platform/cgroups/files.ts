// The kernel's files for one cgroup, in either version of the interface.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../errors.ts";

export const CONTROLLERS = { memory: "memory", cpus: "cpu", processes: "pids" } as const;
export type Resource = keyof typeof CONTROLLERS;
export const RESOURCES = Object.keys(CONTROLLERS) as Resource[];

/** Bytes, cores and tasks. One that is absent has no limit. */
export type Amounts = Partial<Record<Resource, number>>;

/** The folder that governs each resource. Version 2 has one for all; version 1 may have three. */
export type Folders = Partial<Record<Resource, string>>;

/** Of the default weight, for all sessions together. */
export const WEIGHT_PERCENT = 25;
const PERIOD_US = 100_000;
/** Version 1 spells "no limit" as the largest number that it has. */
const UNLIMITED = 2 ** 60;

export function isUnified(folder: string): boolean {
  return existsSync(path.join(folder, "cgroup.controllers"));
}

export function readControl(folder: string, file: string): string {
  return unlessMissing(() => readFileSync(path.join(folder, file), "latin1").trim()) ?? "";
}

export function writeControl(folder: string, file: string, value: string | number): void {
  writeFileSync(path.join(folder, file), String(value), { flag: "r+" });
}

export function writeAmount(folder: string, resource: Resource, amount: number | undefined): void {
  const quota = amount && Math.round(amount * PERIOD_US);
  const unified = isUnified(folder);
  if (resource === "processes") writeControl(folder, "pids.max", amount ?? "max");
  else if (resource === "cpus" && unified) writeControl(folder, "cpu.max", `${quota ?? "max"} ${PERIOD_US}`);
  else if (resource === "cpus") writeControl(folder, "cpu.cfs_quota_us", quota ?? -1);
  else if (unified) {
    writeControl(folder, "memory.max", amount ?? "max");
    // With swap, a program over its cap would thrash the disk instead of being killed.
    unlessMissing(() => writeControl(folder, "memory.swap.max", amount ? 0 : "max"));
  } else {
    writeControl(folder, "memory.limit_in_bytes", amount ?? -1);
    writeControl(folder, "memory.swappiness", amount ? 0 : readControl(path.dirname(folder), "memory.swappiness"));
  }
}

/** The limits that the kernel has. */
export function readAmounts(folders: Folders): Amounts {
  const amounts: Amounts = {};
  for (const resource of RESOURCES) {
    const folder = folders[resource];
    const amount = folder === undefined ? 0 : readAmount(folder, resource);
    if (amount > 0 && amount < UNLIMITED) amounts[resource] = amount;
  }
  return amounts;
}

function readAmount(folder: string, resource: Resource): number {
  const read = (file: string): string => readControl(folder, file);
  if (resource === "processes") return Number(read("pids.max"));
  if (resource === "memory") return Number(read("memory.max") || read("memory.limit_in_bytes"));
  const [quota, period] = (read("cpu.max") || `${read("cpu.cfs_quota_us")} ${read("cpu.cfs_period_us")}`).split(" ");
  return Number(quota) / Number(period);
}

function counter(text: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)$`, "m").exec(text)?.[1] ?? 0);
}

export function memoryKills(folder: string): number {
  return counter(readControl(folder, "memory.events") || readControl(folder, "memory.oom_control"), "oom_kill");
}

/** What cannot be given back without killing something. */
export function heldMemory(folder: string): number {
  const stat = readControl(folder, "memory.stat");
  return counter(stat, "(?:anon|total_rss)") + counter(stat, "(?:total_)?shmem");
}
