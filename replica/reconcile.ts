// The three-way decision. It reads three trees and changes nothing.
import type { Operation } from "../protocol/replica.ts";
import { type Conflict, type FileProblem, otherSide, type Side } from "../protocol/sync-files.ts";
import {
  type Entry,
  FOLDER,
  IGNORED,
  isExecutable,
  isFile,
  isIgnored,
  isProblem,
  isUnknown,
  PENDING,
  REBUILDABLE,
  sameContent,
  textOf,
  withExecutable,
} from "./entry.ts";
import { STALE } from "./operation.ts";
import { childPath, hasAncestorIn, parentOf } from "./relative-path.ts";
import type { Tree } from "./tree.ts";

export const SIDES = ["local", "remote"] as const;

export interface Situation extends Record<Side | "base", Tree> {
  /** Paths with an operation under way. */
  busy: { has(path: string): boolean };
  /** Whether build output may go, where it keeps a deleted folder. */
  clearResidue: boolean;
  /** In a one-way sync, the side that is copied. */
  source?: Side;
  /** The sides whose disk keeps no executable bit. */
  modeless?: Partial<Record<Side, boolean>>;
}

export interface Plan {
  /** Where both sides hold the same, and the agreed state says otherwise. */
  agreed: [path: string, entry: Entry | undefined][];
  /** What to write on each side, parents first. */
  puts: Record<Side, Operation[]>;
  /** What to remove from each side, children first. */
  removals: Record<Side, Operation[]>;
  conflicts: Conflict[];
  problems: FileProblem[];
  /** The busy paths that were met, to be judged again when they are free. */
  postponed: string[];
  /** The paths that a side has not read yet. */
  unread: FileProblem[];
}

const IN_THE_WAY = "Something that sync leaves alone has this name here. Rename it on one side, or ignore it on both.";

/** The paths to reconcile for these changed ones: each is the highest that is not a folder on both sides. */
export function rootsOf(changed: Iterable<string>, { base, local, remote }: Situation): Set<string> {
  const shared = (folder: string): boolean => [local, remote, base].every((tree) => tree.folders.has(folder));
  const roots = new Set<string>();
  for (let path of changed) {
    while (!shared(parentOf(path))) path = parentOf(path);
    roots.add(path);
  }
  for (const root of roots) if (hasAncestorIn(roots, root)) roots.delete(root);
  return roots;
}

export function reconcile(roots: Iterable<string>, situation: Situation): Plan {
  const planner = new Planner(situation);
  for (const root of roots) {
    const { base, local, remote } = situation;
    planner.visit(root, base.get(root), local.get(root), remote.get(root));
  }
  return planner.plan;
}

/** What a folder holds that the other side's deletion of it does not cover. */
interface Survey {
  unknown?: boolean;
  residue?: boolean;
  ignored?: boolean;
}

class Planner {
  readonly plan: Plan = {
    agreed: [],
    puts: { local: [], remote: [] },
    removals: { local: [], remote: [] },
    conflicts: [],
    problems: [],
    postponed: [],
    unread: [],
  };

  constructor(private readonly situation: Situation) {}

  visit(path: string, base: Entry | undefined, localEntry: Entry | undefined, remoteEntry: Entry | undefined): void {
    const found = { local: localEntry, remote: remoteEntry };
    if (this.isUndecidable(path, found)) return;
    const local = this.tracked("local", localEntry, base, remoteEntry);
    const remote = this.tracked("remote", remoteEntry, base, localEntry);
    if (local === remote) {
      if (base !== local) this.plan.agreed.push([path, local]);
      if (local === FOLDER) this.visitChildren(path);
      return;
    }
    const winner = this.situation.source ?? winnerOf(base, local, remote);
    if (!winner) {
      this.conflict(path, base, local, remote);
      return;
    }
    const loser = otherSide(winner);
    const [entry, old] = winner === "local" ? [local, remote] : [remote, local];
    // Only in a one-way sync can the winner lack what the loser made. That is left alone.
    if (entry === undefined && old !== base) {
      if (base !== undefined) this.plan.agreed.push([path, undefined]);
    } else if (old === FOLDER) this.retire(path, loser, found[winner]);
    else if (entry === undefined) this.plan.removals[loser].push({ path, old: found[loser] });
    else this.put(path, loser, found[loser], entry);
  }

  private visitChildren(folder: string): void {
    const base = this.situation.base.children(folder);
    const local = this.situation.local.children(folder);
    const remote = this.situation.remote.children(folder);
    for (const [name, entry] of local) {
      const [agreed, other] = [base.get(name), remote.get(name)];
      if (entry !== other || entry !== agreed || entry === FOLDER) {
        this.visit(childPath(folder, name), agreed, entry, other);
      }
    }
    for (const [name, entry] of remote) {
      if (!local.has(name)) this.visit(childPath(folder, name), base.get(name), undefined, entry);
    }
    for (const [name, entry] of base) {
      if (!local.has(name) && !remote.has(name)) this.visit(childPath(folder, name), entry, undefined, undefined);
    }
  }

  private isUndecidable(path: string, found: Partial<Record<Side, Entry>>): boolean {
    if (this.situation.busy.has(path)) {
      this.plan.postponed.push(path);
      return true;
    }
    if (!isUnknown(found.local) && !isUnknown(found.remote)) return false;
    for (const side of SIDES) {
      const entry = found[side];
      if (entry && isProblem(entry)) this.plan.problems.push({ side, path, message: textOf(entry) });
      else if (entry === PENDING) this.plan.unread.push({ side, path, message: STALE });
    }
    return true;
  }

  /** An entry as it counts: what is ignored is absent, and a disk without modes has not changed one. */
  private tracked(side: Side, entry?: Entry, base?: Entry, other?: Entry): Entry | undefined {
    if (entry === undefined || isIgnored(entry)) return undefined;
    if (!this.situation.modeless?.[side] || !isFile(entry)) return entry;
    return withExecutable(entry, isExecutable(isFile(base) ? base : other));
  }

  private put(path: string, side: Side, old: Entry | undefined, entry: Entry): void {
    if (isIgnored(old)) {
      this.plan.problems.push({ side, path, message: IN_THE_WAY });
      return;
    }
    this.plan.puts[side].push({ path, old, entry });
    if (entry === FOLDER) this.visitChildren(path);
  }

  private conflict(path: string, base?: Entry, local?: Entry, remote?: Entry): void {
    const change = base === undefined ? "created" : "modified";
    const alike = isFile(local) ? isFile(remote) : local?.[0] === remote?.[0];
    this.plan.conflicts.push({ path, local: change, remote: change, nature: alike ? "both-edited" : "kinds-differ" });
  }

  /** `side` has a folder that the other side deleted, or replaced with `replacement`. */
  private retire(path: string, side: Side, replacement: Entry | undefined): void {
    const other = otherSide(side);
    const replaced = replacement !== undefined && !isIgnored(replacement);
    if (this.isEdited(path, side)) {
      if (replaced) this.conflict(path, this.situation.base.get(path), FOLDER, replacement);
      else if (this.situation.source) this.visitChildren(path);
      else this.put(path, other, replacement, FOLDER);
      return;
    }
    const left = this.empty(path, side);
    if (left.unknown || !(left.residue || left.ignored)) return;
    if (!left.ignored && this.situation.clearResidue) {
      this.plan.removals[side].push({ path, old: FOLDER, reason: "residue" });
      return;
    }
    const gone = replaced ? "modified" : "deleted";
    this.plan.conflicts.push({
      path,
      local: side === "local" ? "untracked" : gone,
      remote: side === "remote" ? "untracked" : gone,
      nature: left.ignored ? "ignored-content" : "derived-leftover",
    });
  }

  private isEdited(folder: string, side: Side): boolean {
    const base = this.situation.base.children(folder);
    for (const [name, entry] of this.situation[side].children(folder)) {
      // What sync itself has just written shows in the tree before it is agreed on.
      if (isIgnored(entry) || isUnknown(entry) || this.situation.busy.has(childPath(folder, name))) continue;
      const agreed = base.get(name);
      if (this.tracked(side, entry, agreed) !== agreed) return true;
      if (entry === FOLDER && this.isEdited(childPath(folder, name), side)) return true;
    }
    return false;
  }

  /** Removes what an unedited folder holds, and the folder too if nothing is left in it. */
  private empty(folder: string, side: Side): Survey {
    const left: Survey = {};
    const children = this.situation[side].children(folder);
    for (const [name, old] of children) {
      const path = childPath(folder, name);
      if (this.isUndecidable(path, { [side]: old })) left.unknown = true;
      else if (old === IGNORED) left.ignored = true;
      else if (old === REBUILDABLE) left.residue = true;
      else if (old === FOLDER) Object.assign(left, this.empty(path, side));
      else this.plan.removals[side].push({ path, old });
    }
    for (const name of this.situation.base.children(folder).keys()) {
      const path = childPath(folder, name);
      if (children.has(name) && !isIgnored(children.get(name))) continue;
      if (this.isUndecidable(path, {})) left.unknown = true;
      else this.plan.agreed.push([path, undefined]);
    }
    if (Object.keys(left).length === 0) this.plan.removals[side].push({ path: folder, old: FOLDER });
    return left;
  }
}

/** The side whose entry stands, where the two differ. An edit beats a delete. */
function winnerOf(base?: Entry, local?: Entry, remote?: Entry): Side | undefined {
  if (local === base) return "remote";
  if (remote === base) return "local";
  if (local === undefined) return "remote";
  if (remote === undefined) return "local";
  if (sameContent(local, remote)) return isExecutable(local) ? "local" : "remote";
  return undefined;
}
