// What has changed in a session's repository, and staging and committing it.
import { constants } from "node:fs";
import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../../platform/errors.ts";
import { stateFolder } from "../../../platform/paths.ts";
import {
  type Change,
  type Diff,
  type DiffRequest,
  type GitStatus,
  MAX_DIFF_BYTES,
  MAX_LISTED,
  type Worktree,
} from "../../../protocol/session-work.ts";
import type { Repository } from "./repository.ts";

type ChangedFile = GitStatus["files"][number];

const CHANGES: Record<string, Change> = {
  A: "added",
  M: "modified",
  T: "modified",
  D: "deleted",
  R: "renamed",
  C: "added",
};
/** How many words come before the path, in each kind of line of `git status --porcelain=v2`. */
const WORDS_BEFORE_PATH: Record<string, number> = { 1: 8, 2: 9, u: 10, "?": 1 };
const DIFF = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short"];
const PATHS_FROM_INPUT = ["--pathspec-from-file=-", "--pathspec-file-nul"];
const PLAIN = ["--find-renames", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/"];

export async function changedFiles(repository: Repository): Promise<ChangedFile[]> {
  return (await readStatus(repository)).files;
}

export async function statusOf(repository: Repository, worktree?: Worktree): Promise<GitStatus> {
  const { files, headers } = await readStatus(repository);
  const named = (header: string): string | undefined =>
    headers.get(`branch.${header}`)?.replace(/^\((initial|detached)\)$/, "") || undefined;
  const against = worktree ? await baseOf(repository, worktree) : named("upstream");
  const range = ["--end-of-options", `HEAD...${against ?? "HEAD"}`, "--"];
  const counts = await repository.attempt(["rev-list", "--left-right", "--count", ...range]);
  const [ahead = 0, behind = 0] = counts.ok ? counts.stdout.split("\t").map(Number) : [];
  return {
    branch: named("head"),
    head: named("oid"),
    against: against?.replace(/^refs\/(heads|remotes)\//, ""),
    ahead,
    behind,
    files: files.slice(0, MAX_LISTED),
    total: files.length,
  };
}

export async function diffOf(repository: Repository, { of, paths }: DiffRequest, worktree?: Worktree): Promise<Diff> {
  const run = async (revisions: string[], env?: Record<string, string>): Promise<Diff> => {
    const args = [...DIFF, ...PLAIN, ...revisions, "--", ...paths];
    const { ok, cut, stdout, stderr } = await repository.attempt(args, { env, maxBytes: MAX_DIFF_BYTES });
    if (!ok && !cut) throw new Error(`git diff failed: ${stderr.slice(0, 500)}`);
    const patch = cut ? stdout.slice(0, stdout.lastIndexOf("\n")) : stdout;
    return { patch: patch && `${patch}\n`, truncated: cut };
  };
  if (of === "staged") return run(["--cached"]);
  const from = of === "unstaged" ? [] : [await startOf(repository, of === "all" ? worktree : undefined)];
  return withUntracked(repository, (env) => run(from, env));
}

/** `git add` would run git in each submodule, under that one's settings. */
export async function stage(repository: Repository, paths: string[]): Promise<void> {
  const files = choose(await changedFiles(repository), paths).filter(({ unstaged }) => unstaged);
  const input = files
    .flatMap(pathsOf)
    .map((file) => `${file.replace(/\/$/, "")}\0`)
    .join("");
  await repository.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input, converts: true });
}

export async function unstage(repository: Repository, paths: string[]): Promise<void> {
  const files = choose(await changedFiles(repository), paths).filter(({ staged }) => staged);
  if (files.length === 0) return;
  const input = files.flatMap(pathsOf).join("\0");
  await repository.run(["reset", "-q", ...PATHS_FROM_INPUT], { input });
}

export async function commit(repository: Repository, message: string, all: boolean): Promise<string> {
  const conflict = (await changedFiles(repository)).find(({ unstaged }) => unstaged === "conflicted");
  if (conflict) throw new Error(`${conflict.path} is in conflict. Resolve it, and stage it by name.`);
  if (!(await repository.attempt(["var", "GIT_COMMITTER_IDENT"])).ok)
    throw new Error("git does not know who commits on that machine. Set there: git config --global user.email ADDRESS");
  if (all) await stage(repository, []);
  if (!(await changedFiles(repository)).some(({ staged }) => staged))
    throw new Error(all ? "There is no change to commit." : "Nothing is staged. Stage the changes first.");
  await repository.run(["commit", "-q", "--file=-"], { input: message });
  return repository.run(["rev-parse", "HEAD"]);
}

async function readStatus(repository: Repository): Promise<{ files: ChangedFile[]; headers: Map<string, string> }> {
  const args = ["status", "--porcelain=v2", "--branch", "-z", "--untracked-files=all", "--ignore-submodules=dirty"];
  const lines = (await repository.run(args)).split("\0").values();
  const files: ChangedFile[] = [];
  const headers = new Map<string, string>();
  for (const line of lines) {
    const words = line.split(" ");
    const [kind = "", codes = ""] = words;
    const file = words.slice(WORDS_BEFORE_PATH[kind] ?? 2).join(" ");
    if (kind === "#") headers.set(codes, file);
    else if (kind === "?" || kind === "u")
      files.push({ path: file, unstaged: kind === "u" ? "conflicted" : "untracked" });
    else if (kind !== "") {
      const from = kind === "2" ? lines.next().value : undefined;
      files.push({ path: file, from, staged: CHANGES[codes.charAt(0)], unstaged: CHANGES[codes.charAt(1)] });
    }
  }
  return { files, headers };
}

const pathsOf = (file: ChangedFile): string[] => (file.from === undefined ? [file.path] : [file.from, file.path]);

function choose(files: ChangedFile[], paths: string[]): ChangedFile[] {
  if (paths.length === 0) return files;
  const wanted = new Set(paths.map((asked) => path.posix.join(asked, ".").replace(/\/$/, "")));
  const unmatched = new Set(wanted);
  const chosen = files.filter((file) => {
    const matches = pathsOf(file)
      .flatMap(stepsOf)
      .filter((step) => wanted.has(step));
    for (const match of matches) unmatched.delete(match);
    return matches.length > 0;
  });
  const [missing] = unmatched;
  if (missing !== undefined) throw new Error(`${missing} has no change. Paths start at the top of the repository.`);
  return chosen;
}

function stepsOf(file: string): string[] {
  return [".", ...file.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"))];
}

/** The base branch as it is now, so that a rebase does not count that branch's commits as the session's. */
async function baseOf(repository: Repository, { base, baseBranch }: Worktree): Promise<string> {
  return baseBranch && (await repository.commitOf(baseBranch)) ? baseBranch : base;
}

async function startOf(repository: Repository, worktree?: Worktree): Promise<string> {
  const fork = worktree && (await repository.attempt(["merge-base", "HEAD", await baseOf(repository, worktree)]));
  if (fork?.ok) return fork.stdout;
  return (await repository.commitOf("HEAD")) ?? repository.run(["hash-object", "-t", "tree", "--stdin"], { input: "" });
}

/** Git compares only what an index names, so a copy of the index is told of the untracked files. */
async function withUntracked(
  repository: Repository,
  use: (env: Record<string, string>) => Promise<Diff>,
): Promise<Diff> {
  const listed = await repository.run(["ls-files", "-z", "--others", "--exclude-standard"]);
  const untracked = listed.split("\0").filter((file) => file !== "" && !file.endsWith("/"));
  const index = path.join(repository.ownFolder, "index");
  const scratch = await mkdtemp(path.join(stateFolder("tmp"), "index-"));
  const env = { GIT_INDEX_FILE: path.join(scratch, "index") };
  try {
    await copyIndex(index, env.GIT_INDEX_FILE);
    const input = untracked.slice(0, MAX_LISTED).join("\0");
    if (input) await repository.run(["add", "--intent-to-add", ...PATHS_FROM_INPUT], { env, input });
    const diff = await use(env);
    return { ...diff, truncated: diff.truncated || untracked.length > MAX_LISTED };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Git distrusts entries as young as the index itself, so the copy must be no younger. */
async function copyIndex(index: string, copy: string): Promise<void> {
  try {
    const { atime, mtimeMs } = await stat(index);
    await copyFile(index, copy, constants.COPYFILE_FICLONE);
    await utimes(copy, atime, Math.floor(mtimeMs / 1000));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
