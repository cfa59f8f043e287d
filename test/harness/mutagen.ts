import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import type { Computer } from "./computer.ts";

export const text = (root: string, file: string): string => readFileSync(path.join(root, file), "utf8");

/** The paths of the files under a folder, sorted. */
export function filesIn(root: string): string[] {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((entry) => path.relative(root, path.join(entry.parentPath, entry.name))).sort();
}

export function numbered(count: number, prefix: string, content = prefix): Record<string, string> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, `${content} ${index}`]));
}

export const daemonsOf = (computer: Computer) =>
  computer.processes().filter(({ command }) => command.includes("mutagen daemon run"));

/** The files in which the daemons of a computer keep their sessions. */
export function sessionsOf(computer: Computer): string[] {
  return readdirSync(computer.state("sync")).flatMap((id) =>
    readdirSync(computer.state("sync", id, "mutagen", "sessions")),
  );
}
