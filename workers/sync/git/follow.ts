// Moves a clone's HEAD, branch and index to the workspace's commit. File sync brings the files, so none is written.
import type { Socket } from "node:net";
import { sha256 } from "../../../platform/secrets.ts";
import { type Clone, Refusal } from "./clone.ts";
import { fetchBranch } from "./fetch.ts";

/** Where the workspace's commit can be found even after a refusal: `git log workspace`, `git rebase workspace`. */
const WORKSPACE_REF = "refs/remotes/workspace/HEAD";
const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply"];
/** The reflog's words for a commit that was made, rather than moved to. */
const MADE_HERE =
  "^(commit|cherry-pick|revert|am)[ :]|\\((pick|reword|edit|squash|fixup|continue|merge)\\)|: Merge made by";
const REFLOG = ["-m", "towline: follow the workspace"];

/**
 * The last commit that this very repository had on a branch here. One that has taken its place has no markers, so it
 * cannot rewind commits of which the clone may hold the last copy.
 */
const markerOf = (identity: string, ref: string): string =>
  `refs/towline/bridged/${sha256(`${identity} ${ref}`).slice(0, 24)}`;

export async function followWorkspace(
  clone: Clone,
  { identity = "", branch, commit }: { identity?: string; branch: string; commit: string },
  uploadPack: (local: Socket) => Promise<void>,
): Promise<void> {
  const target = `refs/heads/${branch}`;
  // Git itself makes no such branch, and a script would take its name for an option or for HEAD.
  if (/^-|^HEAD$/.test(branch) || !(await clone.try("check-ref-format", target)).ok)
    throw new Refusal("its branch has no valid name");
  const isWhole = async (): Promise<boolean> =>
    (await clone.try("rev-list", "--objects", "--quiet", `${commit}^{commit}`, "--not", "--all")).ok;
  if (!(await isWhole())) {
    await fetchBranch(clone, { branch, commit }, uploadPack);
    if (!(await isWhole())) throw new Error("the workspace did not send that commit");
  }
  await clone.run(["update-ref", "--no-deref", WORKSPACE_REF, commit]);

  const [head, listed] = await Promise.all([
    clone.try("symbolic-ref", "--quiet", "HEAD"),
    clone.run(["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/towline"]),
  ]);
  if (UNFINISHED.some((file) => clone.has(file))) throw new Refusal("a merge, rebase or bisect is under way here");
  if (!head.ok) throw new Refusal("HEAD is detached here");
  const current = head.stdout;
  const tips = new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));

  if (current !== target || tips.get(target) !== commit) {
    // A tip that the bridge itself put there is the workspace's, so an amend or a reset there is followed.
    const mayBeOwn = (ref: string): boolean => tips.has(ref) && tips.get(ref) !== tips.get(markerOf(identity, ref));
    for (const ref of new Set([current, target])) if (mayBeOwn(ref)) await refuseOwnCommits(clone, ref, commit);
    if (tips.has(target)) await refuseDropping(clone, target, commit);
    if (current !== target) await refuseCheckedOut(clone, target);
    if (!(await clone.fitsAnIndex(commit))) throw new Refusal("its commit has too many files to follow");
    await moveIndex(clone, tips.get(current), commit);
    try {
      // The old value makes this fail, rather than lose a commit that was made here just now.
      await clone.run(["update-ref", "--create-reflog", ...REFLOG, target, commit, tips.get(target) ?? ""]);
      if (current !== target) await clone.run(["symbolic-ref", ...REFLOG, "HEAD", target]);
    } catch (error) {
      // An index that is ahead of HEAD would read as staged work from now on.
      const stayed = await clone.try("rev-parse", "--verify", "--quiet", "HEAD");
      await moveIndex(clone, commit, stayed.ok ? stayed.stdout : await emptyTree(clone)).catch(() => {});
      throw error;
    }
  }
  const marker = markerOf(identity, target);
  if (tips.get(marker) !== commit) await clone.run(["update-ref", marker, commit]);
}

async function refuseOwnCommits(clone: Clone, ref: string, commit: string): Promise<void> {
  if (!(await clone.try("merge-base", "--is-ancestor", ref, commit)).ok) throw ownCommits(ref);
}

/**
 * The workspace can name, or build on, a commit that was made here, and so have it marked as its own. Such a commit
 * leaves its branch only once a remote holds it.
 */
async function refuseDropping(clone: Clone, ref: string, commit: string): Promise<void> {
  const dropped = await clone.run(["rev-list", ref, "--not", commit, "--exclude=workspace/HEAD", "--remotes", "--"]);
  if (dropped === "") return;
  const made = await clone.run(["rev-list", "--walk-reflogs", "-E", `--grep-reflog=${MADE_HERE}`, "--all", "--"]);
  const own = new Set(made.split("\n"));
  if (dropped.split("\n").some((one) => own.has(one))) throw ownCommits(ref);
}

function ownCommits(ref: string): Refusal {
  return new Refusal(`${ref.replace("refs/heads/", "")} has commits here that the workspace lacks`);
}

function emptyTree(clone: Clone): Promise<string> {
  return clone.run(["hash-object", "-t", "tree", "--stdin"]);
}

async function refuseCheckedOut(clone: Clone, target: string): Promise<void> {
  if (!clone.has("worktrees")) return;
  if ((await clone.run(["worktree", "list", "--porcelain"])).split("\n").includes(`branch ${target}`))
    throw new Refusal("that branch is checked out in another worktree here");
}

async function moveIndex(clone: Clone, from: string | undefined, to: string): Promise<void> {
  const base = from ?? (await emptyTree(clone));
  const indexIs = async (tree: string): Promise<boolean> =>
    (await clone.try("diff-index", "--cached", "--quiet", "--ignore-submodules=none", tree, "--")).ok;
  // A two-way merge works under the index's lock, and keeps what was staged since the check.
  if (await indexIs(base)) await clone.run(["read-tree", "-m", "-i", "--no-recurse-submodules", base, to]);
  // An index that is already there was moved by a run that was cut short.
  else if (!(await indexIs(to))) throw new Refusal("changes are staged here");
}
