// Moves a clone's HEAD, branch and index to the workspace's commit. File sync brings the files, so none is written.
import type { Socket } from "node:net";
import { sha256 } from "../../../platform/secrets.ts";
import { type Clone, Refusal } from "./clone.ts";
import { fetchBranch } from "./fetch.ts";

/** Where the workspace's commit can be found even after a refusal: `git log workspace`, `git rebase workspace`. */
const WORKSPACE_REF = "refs/remotes/workspace/HEAD";
const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply"];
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
  if (!(await clone.try("check-ref-format", target)).ok) throw new Refusal("its branch has no valid name");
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
    if (current !== target) await refuseCheckedOut(clone, target);
    await moveIndex(clone, tips.get(current), commit);
    // The old value makes this fail, rather than lose a commit that was made here just now.
    await clone.run(["update-ref", "--create-reflog", ...REFLOG, target, commit, tips.get(target) ?? ""]);
    if (current !== target) await clone.run(["symbolic-ref", ...REFLOG, "HEAD", target]);
  }
  const marker = markerOf(identity, target);
  if (tips.get(marker) !== commit) await clone.run(["update-ref", marker, commit]);
}

async function refuseOwnCommits(clone: Clone, ref: string, commit: string): Promise<void> {
  if (!(await clone.try("merge-base", "--is-ancestor", ref, commit)).ok)
    throw new Refusal(`${ref.replace("refs/heads/", "")} has commits here that the workspace lacks`);
}

async function refuseCheckedOut(clone: Clone, target: string): Promise<void> {
  if (!clone.has("worktrees")) return;
  if ((await clone.run(["worktree", "list", "--porcelain"])).split("\n").includes(`branch ${target}`))
    throw new Refusal("that branch is checked out in another worktree here");
}

async function moveIndex(clone: Clone, from: string | undefined, to: string): Promise<void> {
  const base = from ?? (await clone.run(["hash-object", "-t", "tree", "--stdin"]));
  const indexIs = async (tree: string): Promise<boolean> =>
    (await clone.try("diff-index", "--cached", "--quiet", "--ignore-submodules=none", tree, "--")).ok;
  // A two-way merge works under the index's lock, and keeps what was staged since the check.
  if (await indexIs(base)) await clone.run(["read-tree", "-m", "-i", "--no-recurse-submodules", base, to]);
  // An index that is already there was moved by a run that was cut short.
  else if (!(await indexIs(to))) throw new Refusal("changes are staged here");
}
