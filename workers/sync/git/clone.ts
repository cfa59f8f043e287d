// The local end of the git bridge. The hub chooses the path and writes the files around `.git`, so neither is trusted.
import { existsSync, lstatSync, readFileSync } from "node:fs";
import path from "node:path";
import { type GitResult, git, printsAtMost, tryGit } from "../../../platform/git.ts";
import { isGitFolderName, sharesAnother } from "../../../platform/git-folder.ts";
import { isWithin, realPath } from "../../../platform/paths.ts";

/** The bridge leaves the clone alone, for a reason that the user can change. */
export class Refusal extends Error {}

/** About two million files. A few trees that name each other can unfold into billions. */
const MAX_LISTING_BYTES = 200_000_000;

export class Clone {
  private constructor(
    readonly gitFolder: string,
    readonly signal: AbortSignal | undefined,
  ) {}

  /** The repository in that folder of the pairing's, made if there is none. */
  static async open(root: string, relative: string, commit: string, signal?: AbortSignal): Promise<Clone> {
    const folder = folderWithin(root, relative);
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Refusal("its folder is not here yet");
    const dotGit = path.join(folder, ".git");
    if (!lstatSync(dotGit, { throwIfNoEntry: false })) {
      const format = commit.length === 64 ? ["--object-format=sha256"] : [];
      await git(["init", "--quiet", ...format], { cwd: folder, signal });
    }
    // A submodule's `.git` is a file that points into its parent's.
    const pointer = lstatSync(dotGit).isFile() ? /^gitdir: (.+)/.exec(readFileSync(dotGit, "utf8"))?.[1] : undefined;
    const gitFolder = realPath(path.resolve(folder, pointer ?? ".git"));
    const isOurs = isWithin(root, gitFolder) && path.relative(root, gitFolder).split(path.sep).includes(".git");
    if (!isOurs || sharesAnother(gitFolder))
      throw new Refusal("it is a worktree, or its git data lies outside the synced folder");
    return new Clone(gitFolder, signal);
  }

  has(file: string): boolean {
    return existsSync(path.join(this.gitFolder, file));
  }

  run(args: string[], env?: Record<string, string>): Promise<string> {
    return git(args, this.options(env));
  }

  try(...args: string[]): Promise<GitResult> {
    return tryGit(args, this.options());
  }

  fitsAnIndex(commit: string): Promise<boolean> {
    return printsAtMost(MAX_LISTING_BYTES, ["ls-tree", "-r", "-t", "-z", commit], this.options());
  }

  /** Git is kept out of the real work tree, where a synced `.gitattributes` could make it run a filter. */
  private options(env?: Record<string, string>) {
    const cwd = this.gitFolder;
    return { cwd, env: { GIT_DIR: cwd, GIT_WORK_TREE: cwd, ...env }, signal: this.signal };
  }
}

export function folderWithin(root: string, relative: string): string {
  const names = relative === "" ? [] : relative.split("/");
  const isUnsafe = (name: string): boolean => /^[. ]*$|[\\\0]/.test(name) || isGitFolderName(name);
  if (names.some(isUnsafe)) throw new Refusal("its path is not a plain one inside the synced folder");
  const folder = path.join(root, ...names);
  const isLink = (_: string, index: number): boolean | undefined =>
    lstatSync(path.join(root, ...names.slice(0, index + 1)), { throwIfNoEntry: false })?.isSymbolicLink();
  if (names.some(isLink)) throw new Refusal("its path leads through a symbolic link");
  return folder;
}
