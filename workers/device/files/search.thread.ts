import { statSync } from "node:fs";
import path from "node:path";
import ignore from "ignore";
import { decode, isBinary } from "../../../platform/encoding.ts";
import { messageOf } from "../../../platform/errors.ts";
import { readBytesSync } from "../../../platform/read-bytes.ts";
import type { PushedScopes } from "../../../protocol/host-contract.ts";
import type { Link } from "../../../state/device.ts";
import { Permissions } from "../../../state/permissions.ts";
import { pathUnder, walk } from "./walk.ts";

export interface Query {
  /** A real path. */
  start: string;
  pattern?: string;
  glob?: string;
  literal?: boolean;
  ignoreCase?: boolean;
  includeIgnored?: boolean;
  maxResults: number;
}

export interface SearchTask extends Query {
  link: Link;
  pushed: PushedScopes | undefined;
  forMs: number;
}

export interface SearchResult {
  /** `path:line:text`, or a path alone when there is no pattern. */
  hits: string[];
  searched: number;
  /** Why the search ended before the tree did. */
  stopped?: "results" | "time";
  /** What could not be read, or is too large. */
  skipped: string[];
}

const MAX_FILE_BYTES = 128 * 1024 * 1024;
const SNIFF_BYTES = 64 * 1024;
const SHOWN_CHARACTERS = 300;
const MAX_GLOBS = 256;

export default function searchTree(task: SearchTask): SearchResult {
  const result: SearchResult = { hits: [], searched: 0, skipped: [] };
  const deadline = performance.now() + task.forMs;
  const isOver = (): boolean => {
    if (performance.now() > deadline) result.stopped = "time";
    return result.stopped !== undefined;
  };
  const pattern = task.pattern === undefined ? undefined : compile(task.pattern, task);
  const isWanted = globFilter(task);
  const files = walk(task.start, {
    permissions: new Permissions(task.link, task.pushed),
    includeIgnored: task.includeIgnored,
    isOver,
    onUnreadable: (folder) => result.skipped.push(folder),
  });
  for (const file of files) {
    if (isOver()) break;
    if (!isWanted(file)) continue;
    result.searched++;
    const text = pattern ? textOf(file) : "";
    if (text === undefined) result.skipped.push(file);
    for (const hit of pattern ? matchingLines(file, text ?? "", pattern) : [file]) {
      if (result.hits.length === task.maxResults) return { ...result, stopped: "results" };
      result.hits.push(hit);
    }
  }
  return result;
}

function compile(pattern: string, { literal, ignoreCase }: Query): RegExp {
  const source = literal ? pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : pattern.replace(/^\(\?i\)/, "");
  const anyCase = ignoreCase || (!literal && source !== pattern);
  // The Unicode mode, which these escapes need, refuses harmless ones such as `\-` that people do write.
  const unicode = !literal && /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(source);
  try {
    return new RegExp(source, (anyCase ? "i" : "") + (unicode ? "u" : ""));
  } catch (error) {
    throw new Error(`${messageOf(error)}. Write it in JavaScript's syntax, or set literal to find the text as it is.`);
  }
}

function globFilter({ glob, start, ignoreCase = false }: Query): (file: string) => boolean {
  if (!glob) return () => true;
  const excludes = glob.startsWith("!");
  const globs = expandBraces(glob.replace(/^!?(\.\/)?/, (_prefix, here) => (here ? "/" : "")));
  const rules = ignore({ ignorecase: ignoreCase, allowRelativePaths: true }).add(globs);
  return (file) => rules.ignores(file === start ? path.basename(file) : pathUnder(start, file)) !== excludes;
}

function expandBraces(glob: string): string[] {
  const globs = [glob];
  for (let index = 0; index < globs.length; ) {
    const [, before, choices, after] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(globs[index] ?? "") ?? [];
    if (choices === undefined) index++;
    else globs.splice(index, 1, ...choices.split(",").map((choice) => before + choice + after));
    if (globs.length > MAX_GLOBS) throw new Error(`The braces in glob make over ${MAX_GLOBS} patterns. Use fewer.`);
  }
  return globs;
}

/** Empty for a binary file, and `undefined` for one that cannot be searched. */
function textOf(file: string): string | undefined {
  try {
    const { size } = statSync(file);
    const head = decode(readBytesSync(file, Math.min(size, SNIFF_BYTES)));
    if (isBinary(head)) return "";
    if (size <= SNIFF_BYTES) return head;
    return size > MAX_FILE_BYTES ? undefined : decode(readBytesSync(file, size));
  } catch {
    return undefined;
  }
}

function* matchingLines(file: string, text: string, pattern: RegExp): Generator<string> {
  for (let start = 0, number = 1; start < text.length; number++) {
    const feed = text.indexOf("\n", start);
    const end = feed < 0 ? text.length : feed;
    const line = text.slice(start, text[end - 1] === "\r" ? end - 1 : end);
    const at = line.search(pattern);
    if (at >= 0) yield `${file}:${number}:${around(line, at)}`;
    start = end + 1;
  }
}

function around(line: string, at: number): string {
  if (line.length <= SHOWN_CHARACTERS) return line;
  const from = Math.max(0, at - SHOWN_CHARACTERS / 3);
  const to = from + SHOWN_CHARACTERS;
  return `${from > 0 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
}
