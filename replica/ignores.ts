import { lstatSync, readFileSync } from "node:fs";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { isGitFolderName } from "../platform/git-folder.ts";
import type { Rules } from "../protocol/replica.ts";
import { withFile } from "./disk/content.ts";
import { nameOf } from "./relative-path.ts";

export const IGNORE_FILE = ".towlineignore";

/** Output that a build or an install makes again. */
export const REBUILDABLE_NAMES = [
  ...["node_modules", "dist", ".turbo", ".cache", ".next", ".angular", ".astro", ".pnpm-store"],
  ...[".venv", "__pycache__", ".DS_Store"],
];
/** The folder in which a workspace keeps its own state. */
export const WORKSPACE_STATE = ".intentic";
const SECRET_FILES = [".env", ".secrets.json", "claude.json"];
export const SECRET_NAMES = [...SECRET_FILES, WORKSPACE_STATE];
/** Where Vim, Emacs, nano and JetBrains' editors keep a file's text while it is being edited or saved. */
const editorCopies = (name: string): string[] => [
  ...[".swp", ".swo"].flatMap((suffix) => [`.${name}${suffix}`, name + suffix]),
  ...["~", ".save", "___jb_tmp___", "___jb_old___"].map((suffix) => name + suffix),
  `\\#${name}#`,
];
export const DEFAULT_IGNORES = [...REBUILDABLE_NAMES, ...SECRET_NAMES, ...SECRET_FILES.flatMap(editorCopies), ".git"];
/** What never leaves the workspace's state folder. */
export const STATE_SECRETS = ["/local", "/identity/control-tokens.json", "/secrets"];

const MAX_IGNORE_FILE_BYTES = 256 * 1024;
const MAX_PATTERNS = 10_000;
const MAX_PATTERN_LENGTH = 1024;
/** The matcher remembers every answer, so it is made afresh before that outweighs a large tree's index. */
const ANSWERS_KEPT = 2000;

/** Decides which paths are left alone. `.git` always is, and `.towlineignore` never. */
export class Ignores {
  private readonly names = new Set<string>();
  private readonly lists: string[][] = [];
  private matchers: Ignore[] = [];
  private asked = 0;

  constructor(readonly rules: Rules) {
    const includes = rules.include.map((pattern) => `!${pattern.normalize()}`);
    for (const list of rules.ignore) {
      if (includes.length > 0 || !list.every((pattern) => /^(\\#|[\w.-])[\w.~#-]*$/.test(pattern))) {
        this.lists.push([...list, ...includes]);
      } else for (const name of list) this.names.add(name.replace("\\", ""));
    }
  }

  /** Judges a path whose parent is not ignored. */
  matches(file: string, isFolder: boolean): boolean {
    const name = nameOf(file);
    if (isGitFolderName(name)) return true;
    if (file === IGNORE_FILE) return false;
    if (this.names.has(name)) return true;
    if (this.lists.length === 0) return false;
    if (this.asked++ % ANSWERS_KEPT === 0) {
      this.matchers = this.lists.map((list) => ignore({ ignorecase: false, allowRelativePaths: true }).add(list));
    }
    const spelled = file.normalize() + (isFolder ? "/" : "");
    return this.matchers.some((matcher) => matcher.ignores(spelled));
  }
}

/** The patterns in a folder's `.towlineignore`. One that cannot be read throws: a guess could send what it names. */
export function readIgnoreFile(root: string): string[] {
  return readPatterns(path.join(root, IGNORE_FILE));
}

/** The other side is told the patterns and can make links, so through a link it could read any file. */
export function readPatterns(file: string): string[] {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) throw new Error(`${IGNORE_FILE} is a link, which sync does not read. Make it a file.`);
  if (!stats?.isFile()) return [];
  const tooLarge = `${IGNORE_FILE} is over 256 KiB or ${MAX_PATTERNS} patterns, or has one over ${MAX_PATTERN_LENGTH} characters. Shorten it.`;
  if (stats.size > MAX_IGNORE_FILE_BYTES) throw new Error(tooLarge);
  const patterns = parseIgnoreFile(withFile(file, (fd) => readFileSync(fd)));
  if (patterns.length > MAX_PATTERNS || patterns.some(({ length }) => length > MAX_PATTERN_LENGTH)) {
    throw new Error(tooLarge);
  }
  return patterns;
}

const ENCODING_BY_MARK: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

export function parseIgnoreFile(bytes: Buffer): string[] {
  const text = new TextDecoder(ENCODING_BY_MARK[bytes.toString("hex", 0, 2)]).decode(bytes).normalize();
  const patterns = text
    .split(/[\r\n]+/)
    .map((line) => (line.endsWith("\\ ") ? line.trimStart() : line.trim()))
    .filter((line) => line !== "" && !line.startsWith("#"));
  if (text.includes("\0") || patterns.some((pattern) => pattern.includes("\ufffd"))) {
    throw new Error(`${IGNORE_FILE} is not UTF-8 text. Save it as UTF-8.`);
  }
  return patterns;
}
