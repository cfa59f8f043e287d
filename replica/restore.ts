import { mkdirSync, readdirSync, rmdirSync } from "node:fs";
import type { RestoreRequest, Trashed } from "../protocol/sync-files.ts";
import { explain } from "./disk/failure.ts";
import { Parents } from "./disk/parents.ts";
import {
  copyExactly,
  discard,
  freshMark,
  lstatIfThere,
  moveOver,
  ownLike,
  type Place,
  setMark,
  stagedName,
} from "./disk/staging.ts";
import { isAtOrUnder, parentOf } from "./relative-path.ts";
import { Trash } from "./trash.ts";

export interface Selection<Entry> {
  entries: Entry[];
  /** Whether a path that exists is left as it is. */
  onlyMissing: boolean;
}

export interface Restored {
  restored: Trashed[];
  failures: string[];
}

/** Picks what a request means from entries that are sorted newest first. It throws when that is nothing. */
export function selectForRestore<Entry extends Trashed>(history: Entry[], request: RestoreRequest): Selection<Entry> {
  const { path = "", since, id } = request;
  const entries = history.filter((entry) => isAtOrUnder(path, entry.path) && entry.at >= (since ?? 0));
  const exact = entries.find((entry) => (id === undefined ? entry.path === path : entry.id === id));
  if (exact && (id !== undefined || since === undefined)) return { entries: [exact], onlyMissing: false };
  // Naming a folder brings back what is missing from it. It does not turn back every file that was ever edited.
  const wanted =
    since === undefined
      ? entries.filter(({ reason }) => reason === "deleted").reverse()
      : entries.filter((entry) => entry.reason !== "residue" || entry.path === path);
  if (id !== undefined || wanted.length === 0) {
    const what = id ?? (path || "this folder");
    throw new Error(`The trash holds nothing to restore for ${what}${since === undefined ? "" : " from that time"}.`);
  }
  const lastOfEachPath = new Map(wanted.map((entry) => [entry.path, entry]));
  return { entries: [...lastOfEachPath.values()], onlyMissing: since === undefined };
}

/** Copies entries back into the folder. They stay in the trash, and what they replace joins them. */
export function restoreFromTrash(job: { place: Place; ids: string[]; onlyMissing: boolean }): Restored {
  const { place, onlyMissing } = job;
  const trash = new Trash(place.trash);
  const ids = new Set(job.ids);
  const parents = new Parents(place.root);
  const result: Restored = { restored: [], failures: [] };

  function makeFolder(folder: string): void {
    if (folder === "") return;
    makeFolder(parentOf(folder));
    const target = parents.resolve(folder);
    const stats = lstatIfThere(target);
    if (stats?.isDirectory()) return;
    if (stats) trash.take(target, folder, "restored-over", stats);
    mkdirSync(target);
    ownLike(target, parents.statsOfParent(folder));
  }

  function restore(entry: Trashed, staged: string): void {
    makeFolder(parentOf(entry.path));
    const target = parents.resolve(entry.path);
    if (onlyMissing && lstatIfThere(target)) return;
    copyExactly(trash.fileOf(entry.id), staged);
    // Build tools must see the restored file as new.
    setMark(staged, freshMark());
    const stats = lstatIfThere(target);
    ownLike(staged, stats ?? parents.statsOfParent(entry.path));
    if (stats?.isDirectory()) {
      if (readdirSync(target).length > 0) throw new Error("A folder has that name now. Move it away first.");
      rmdirSync(target);
    } else if (stats) trash[entry.kind === "folder" ? "take" : "keep"](target, entry.path, "restored-over", stats);
    moveOver(staged, target);
    result.restored.push(entry);
  }

  for (const entry of trash.list().filter(({ id }) => ids.has(id))) {
    const staged = stagedName(place);
    try {
      restore(entry, staged);
    } catch (error) {
      discard(staged);
      result.failures.push(`${entry.path}: ${explain(error)}`);
    }
  }
  return result;
}

export function refuseFailures({ restored, failures }: Restored): void {
  if (failures.length === 0) return;
  throw new Error(`Restored ${restored.length}, but not ${failures.length}:\n${failures.slice(0, 10).join("\n")}`);
}
