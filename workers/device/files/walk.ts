import { type Dirent, lstatSync, readdirSync, statSync } from "node:fs";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { decode } from "../../../platform/encoding.ts";
import { readBytesSync } from "../../../platform/read-bytes.ts";
import type { Permissions } from "../../../state/permissions.ts";

export interface WalkOptions {
  permissions: Permissions;
  includeIgnored?: boolean;
  /** Called for each folder; true ends the walk. */
  isOver(): boolean;
  onUnreadable(folder: string): void;
}

interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

const MAX_IGNORE_BYTES = 1024 * 1024;

/** The regular files at or under a real path, in name order. No link is followed, so every path is real too. */
export function* walk(start: string, options: WalkOptions): Generator<string> {
  if (statSync(start).isFile()) yield start;
  else yield* walkFolder(start, options.includeIgnored ? [] : inherited(start, options.permissions), options);
}

function* walkFolder(folder: string, outer: IgnoreFile[], options: WalkOptions): Generator<string> {
  if (options.isOver()) return;
  let entries: Dirent[];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    return options.onUnreadable(folder);
  }
  const filters = !options.includeIgnored;
  const hasRules = filters && entries.some(({ name }) => name === ".gitignore");
  const ignores = hasRules ? [...ignoreFileOf(folder), ...outer] : outer;
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const file = path.join(folder, entry.name);
    if (entry.name === ".git" || options.permissions.hides(file)) continue;
    if (filters && (entry.name === "node_modules" || isIgnored(ignores, file, entry.isDirectory()))) continue;
    if (entry.isDirectory()) yield* walkFolder(file, ignores, options);
    else if (entry.isFile()) yield file;
  }
}

/** The ignore files above the start, nearest first, up to its repository's top. A folder that was asked for by name is searched although they ignore it. */
function inherited(start: string, permissions: Permissions): IgnoreFile[] {
  const found: IgnoreFile[] = [];
  for (let folder = start; !lstatSync(path.join(folder, ".git"), { throwIfNoEntry: false }); ) {
    const parent = path.dirname(folder);
    if (parent === folder || !permissions.shows(parent)) break;
    found.push(...ignoreFileOf(parent));
    folder = parent;
  }
  return found.filter((file) => !isIgnored([file], start, true));
}

function ignoreFileOf(folder: string): IgnoreFile[] {
  const file = path.join(folder, ".gitignore");
  try {
    const stats = lstatSync(file);
    if (!stats.isFile() || stats.size > MAX_IGNORE_BYTES) return [];
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(decode(readBytesSync(file, stats.size)));
    return [{ folder, rules }];
  } catch {
    // Without its rules more is searched, and nothing is missed.
    return [];
  }
}

/** The nearest file that has a rule for the path decides. */
function isIgnored(ignores: IgnoreFile[], file: string, isFolder: boolean): boolean {
  for (const { folder, rules } of ignores) {
    const { ignored, unignored } = rules.test(pathUnder(folder, file) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** With forward slashes, as patterns have them. */
export function pathUnder(folder: string, file: string): string {
  return file.slice(folder.length + (folder.endsWith(path.sep) ? 0 : 1)).replaceAll(path.sep, "/");
}
