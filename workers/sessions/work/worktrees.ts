// A session's own checkout and branch. Nothing here removes what exists nowhere else.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import { git, tryGit } from "../../../platform/git.ts";
import { workFolder } from "../../../platform/paths.ts";
import { plural, shellWord, slug } from "../../../platform/text.ts";
import type { Removal, Worktree } from "../../../protocol/session-work.ts";
import { REBUILDABLE_NAMES, SECRET_NAMES } from "../../../replica/ignores.ts";
import { worktreesState } from "../../../state/worktrees.ts";
import { changedFiles } from "./changes.ts";
import { Repository } from "./repository.ts";

const NOT_ON_A_BRANCH = ["--not", "--branches", "--remotes", "--tags", "--"];
const UNFINISHED = ["rebase-merge", "rebase-apply", "MERGE_HEAD", "sequencer", "BISECT_LOG"];

export interface WantedWorktree {
  link: string;
  /** What to name it after. */
  label: string;
  login: Record<string, string>;
  branch?: string;
  base?: string;
}

export async function createWorktree(repository: Repository, wanted: WantedWorktree): Promise<Worktree> {
  const name = `${slug(wanted.label)}-${randomBytes(3).toString("hex")}`;
  const { branch = `towline/${name}`, base: from = "HEAD" } = wanted;
  const base = await repository.commitOf(from);
  if (!base && !wanted.base) throw new Error(`${repository.top} has no commit yet. Make one, and try again.`);
  if (!base) throw new Error(`${repository.top} has no branch or commit called ${from}.`);
  if ((await repository.attempt(["check-ref-format", "--branch", branch])).stdout !== branch)
    throw new Error(`"${branch}" cannot name a branch. Use letters, digits, hyphens and slashes.`);
  if (await repository.commitOf(`refs/heads/${branch}`))
    throw new Error(
      `The branch ${branch} exists. Choose another name, or start from it with: --base ${shellWord(branch)}`,
    );
  const named = await repository.attempt(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", from]);
  const worktree: Worktree = {
    name,
    path: workFolder("worktrees", slug(path.basename(repository.top)), name),
    branch,
    repository: repository.top,
    gitFolder: repository.gitFolder,
    base,
    baseBranch: /^refs\/(heads|remotes)\/.+$/.exec(named.stdout)?.[0],
    created: Date.now(),
  };
  mkdirSync(path.dirname(worktree.path), { recursive: true, mode: 0o700 });
  // It is listed first, so that a crash leaves no folder that nothing knows of.
  await worktreesState.update(({ worktrees }) => worktrees.push({ ...worktree, link: wanted.link }));
  const shared = { cwd: repository.gitFolder };
  let isMade = false;
  try {
    // The checkout is a step of its own, since it is the one that could run a filter.
    await git(["worktree", "add", "-q", "--no-checkout", "-b", branch, worktree.path, base], shared);
    isMade = true;
    await (await Repository.of(worktree, wanted.login)).run(["reset", "-q", "--hard"], { converts: true });
  } catch (error) {
    if (isMade) await tryGit(["worktree", "remove", "--force", worktree.path], shared);
    await deleteIfMerged(repository.gitFolder, branch);
    await forget(worktree);
    throw error;
  }
  return worktree;
}

/** Removes the folder if all of it can be had again, and then the branch if other branches hold its commits. */
export async function removeWorktree(worktree: Worktree, login: Record<string, string>): Promise<Removal> {
  const { path: folder, branch, gitFolder } = worktree;
  const reason = existsSync(folder)
    ? await reasonToKeep(await Repository.of(worktree, login))
    : await reasonToKeepRecord(worktree);
  if (reason) return { removed: false, message: `Kept the worktree ${folder}: ${reason}` };
  // Unforced, git would look for changes again, under the repository's own settings.
  const remove = existsSync(folder) ? git : tryGit;
  if (existsSync(gitFolder)) await remove(["worktree", "remove", "--force", folder], { cwd: gitFolder });
  const unmerged = existsSync(gitFolder) ? await deleteIfMerged(gitFolder, branch) : 0;
  await forget(worktree);
  const kept = `The branch ${branch} stays, with ${plural(unmerged, "unmerged commit")}.`;
  return { removed: true, message: `Removed the worktree ${folder}.${unmerged > 0 ? ` ${kept}` : ""}` };
}

async function reasonToKeep(repository: Repository): Promise<string | undefined> {
  const { top } = repository;
  const some = (paths: string[]): string =>
    paths.slice(0, 3).join(", ") + (paths.length > 3 ? ` and ${paths.length - 3} more` : "");
  const list = async (...args: string[]): Promise<string[]> =>
    (await repository.run(["ls-files", "-z", ...args])).split("\0").filter(Boolean);
  const changed = (await changedFiles(repository)).map((file) => file.path);
  if (changed.length > 0) return `it has uncommitted changes (${some(changed)}). Commit or undo them first.`;
  if (UNFINISHED.some((name) => existsSync(path.join(repository.ownFolder, name))))
    return "git is in the middle of a rebase, merge or bisection there. Finish or abort it first.";
  if (await repository.run(["rev-list", "-1", "HEAD", ...NOT_ON_A_BRANCH]))
    return "it has commits that are on no branch. Give them one with: git switch -c NAME";
  const tracked = (await list("--stage", "-v")).map((line) => ({ line, file: line.slice(line.indexOf("\t") + 1) }));
  const unwatched = tracked.filter(({ line, file }) => /^[a-zS]/.test(line) && existsSync(path.join(top, file)));
  if (unwatched.length > 0)
    return `git was told not to look for changes in ${some(unwatched.map(({ file }) => file))}. Undo that with git update-index first.`;
  const submodule = tracked.find(
    ({ line, file }) => line.startsWith("160000", 2) && unlessMissing(() => readdirSync(path.join(top, file)))?.length,
  );
  if (submodule || existsSync(path.join(repository.ownFolder, "modules")))
    return "its submodules may hold work of their own. Look at them, and use git worktree remove yourself.";
  const ignored = (await list("--others", "--ignored", "--exclude-standard", "--directory")).filter(
    (file, index, all) => !(file.endsWith("/") && all[index + 1]?.startsWith(file)) && !isRebuildable(file),
  );
  if (ignored.length > 0)
    return `it has ignored files that are not build output (${some(ignored)}). Move or delete them first.`;
  return undefined;
}

/** Git's record of a worktree outlives its folder, and may be all that holds a commit. */
async function reasonToKeepRecord({ path: folder, gitFolder: cwd }: Worktree): Promise<string | undefined> {
  const { stdout } = await tryGit(["worktree", "list", "--porcelain"], { cwd });
  const head = /^HEAD (\w+)\ndetached/.exec(stdout.split(`worktree ${folder}\n`)[1] ?? "")?.[1];
  if (!head || !(await git(["rev-list", "-1", head, ...NOT_ON_A_BRANCH], { cwd }))) return undefined;
  return `its folder is gone, but it has commits that are on no branch. Give them one with: git branch NAME ${head}`;
}

function isRebuildable(file: string): boolean {
  const names = file.split("/");
  return names.some((name) => REBUILDABLE_NAMES.includes(name)) && !names.some((name) => SECRET_NAMES.includes(name));
}

/** Gives how many commits only this branch holds. */
async function deleteIfMerged(cwd: string, branch: string): Promise<number> {
  const others = [`--exclude=${branch}`, "--branches"];
  const { ok, stdout } = await tryGit(["rev-list", "--count", `refs/heads/${branch}`, "--not", ...others, "--"], {
    cwd,
  });
  if (ok && stdout === "0") await deleteUnlessCheckedOut(cwd, `refs/heads/${branch}`);
  return Number(stdout);
}

/** `git branch -D` would replace the config, which frees it in every confined session of the repository. */
async function deleteUnlessCheckedOut(cwd: string, ref: string): Promise<void> {
  const { ok, stdout } = await tryGit(["for-each-ref", "--format=%(worktreepath)", ref], { cwd });
  if (ok && stdout === "") await tryGit(["update-ref", "--no-deref", "-d", ref], { cwd });
}

function forget({ path: folder }: Worktree): Promise<void> {
  return worktreesState.update((state) => {
    state.worktrees = state.worktrees.filter((worktree) => worktree.path !== folder);
  });
}
