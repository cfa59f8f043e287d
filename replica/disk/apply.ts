// Compare-and-swap on the disk: stage, verify, check that the target is what was planned, keep it, rename.
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import { dirname } from "node:path";
import type { Operation, Rules } from "../../protocol/replica.ts";
import {
  digestOf,
  type Entry,
  FOLDER,
  isExecutable,
  isLink,
  linkEntry,
  sameContent,
  sizeOf,
  textOf,
} from "../entry.ts";
import { Ignores } from "../ignores.ts";
import { batchedBytes, STALE } from "../operation.ts";
import { isIgnoreFile, refuseLifting } from "../own-ignores.ts";
import { fold, hasAncestorIn, isAtOrUnder, nameOf, onDisk } from "../relative-path.ts";
import { clearResidue } from "../residue.ts";
import { Trash } from "../trash.ts";
import { digestOfBytes, hashFile, stampOf, startsWith } from "./content.ts";
import { explain, Stale } from "./failure.ts";
import { Parents } from "./parents.ts";
import {
  discard,
  freshMark,
  isSameVersion,
  lstatIfThere,
  moveIntoVacancy,
  moveOver,
  ownLike,
  type Place,
  setMark,
  stagedName,
  stampIfMarked,
  writeNewFile,
} from "./staging.ts";

/** An operation that the replica has admitted, with what it knows about the files. */
export interface Step extends Operation {
  /** Where its content starts in the batch's data. */
  offset: number;
  stamp?: number;
  fromStamp?: number;
  /** The verified file that holds content which came in blocks. */
  staged?: string;
}

/** Why a step failed, or else the written file's stamp if it can be relied on. */
export type StepResult = string | number | undefined;

interface Job {
  place: Place;
  rules: Rules;
  steps: Step[];
  data: Uint8Array;
}

export function applySteps(job: Job): StepResult[] {
  return new Applier(job).run();
}

class Applier {
  private readonly parents: Parents;
  private readonly trash: Trash;
  private readonly results: StepResult[] = [];
  private readonly failed = new Set<string>();

  constructor(private readonly job: Job) {
    this.parents = new Parents(job.place.root);
    this.trash = new Trash(job.place.trash, job.place.trashPrefix);
  }

  run(): StepResult[] {
    for (let step = this.next(); step; step = this.next()) {
      const inside = step.entry === FOLDER && step.old === undefined ? this.contentsOf(step) : [];
      if (inside.length > 0) this.makeWhole(step, inside);
      else this.attempt(step, onDisk(this.job.place.root, step.path), this.apply.bind(this, step));
    }
    return this.results;
  }

  private next(): Step | undefined {
    return this.job.steps[this.results.length];
  }

  private attempt(step: Step, target: string, action: () => number | undefined): void {
    try {
      if (this.failed.size > 0 && hasAncestorIn(this.failed, step.path)) throw new Stale();
      this.results.push(action());
    } catch (error) {
      this.failed.add(step.path);
      this.results.push(failureOf(error, step, target));
    }
  }

  /** The steps that directly follow a new folder's and fill it. A renamed file must never wait in the staging folder. */
  private contentsOf(folder: Step): Step[] {
    const { steps } = this.job;
    const first = this.results.length + 1;
    const fills = (step?: Step): boolean =>
      step?.entry !== undefined && !step.old && !step.from && !step.staged && isAtOrUnder(folder.path, step.path);
    let end = first;
    while (fills(steps[end])) end++;
    return steps.slice(first, end);
  }

  /** Builds a new folder out of sight, which saves a rename and a watcher's event for every file in it. */
  private makeWhole(folder: Step, inside: Step[]): void {
    const first = this.results.length;
    const staged = stagedName(this.job.place);
    try {
      const target = this.parents.resolve(folder.path);
      const owner = this.parents.statsOfParent(folder.path);
      for (const step of [folder, ...inside]) {
        const file = staged + step.path.slice(folder.path.length);
        this.attempt(step, file, () => {
          const mark = this.create(step, file, owner);
          return mark && stampIfMarked(file, mark);
        });
      }
      if (this.failed.has(folder.path)) return;
      if (lstatIfThere(target)) throw new Stale();
      moveOver(staged, target);
    } catch (error) {
      discard(staged);
      this.failed.add(folder.path);
      this.results.length = first;
      this.results.push(failureOf(error, folder, onDisk(this.job.place.root, folder.path)), ...inside.map(() => STALE));
    }
  }

  private apply(step: Step): number | undefined {
    const { path, old, entry, from } = step;
    const target = this.parents.resolve(path);
    if (from !== undefined) this.guardIgnores(step, from);
    if (entry === undefined || entry === FOLDER) this.guardIgnores(step, path);
    if (from !== undefined) this.move(step, from, target);
    else if (entry === undefined) this.remove(step, target);
    else if (entry === FOLDER) {
      const stats = this.expect(target, old, step.stamp);
      if (stats) this.trash.take(target, path, step.reason ?? "overwritten", stats);
      this.create(step, target, this.parents.statsOfParent(path));
    } else if (sameContent(old, entry)) {
      const stats = this.expect(target, old, step.stamp);
      if (!this.job.place.modeless) chmodSync(target, this.modeFor(step, stats));
    } else return this.write(step, target);
    return undefined;
  }

  private write(step: Step, target: string): number | undefined {
    const stats = step.old === undefined ? undefined : this.expect(target, step.old, step.stamp);
    const staged = step.staged ?? stagedName(this.job.place);
    try {
      const mark = this.create(step, staged, stats ?? this.parents.statsOfParent(step.path));
      if (stats) this.replace(step, staged, target, stats);
      // Some systems would make a hard link to a link's target.
      else if (mark) moveIntoVacancy(staged, target);
      else symlinkSync(readlinkSync(staged), target);
      if (!stats && !mark) discard(staged);
      return mark && stampIfMarked(target, mark);
    } catch (error) {
      if (!step.staged) discard(staged);
      throw error;
    }
  }

  /** Makes the step's entry at `file`, like the file it replaces or the folder it enters. Gives a file's mark. */
  private create(step: Step, file: string, model: Stats): number | undefined {
    const { entry = FOLDER, offset } = step;
    let mark: number | undefined;
    if (entry === FOLDER) mkdirSync(file, 0o777);
    else if (isLink(entry)) symlinkSync(textOf(entry), file);
    else if (step.staged) {
      mark = freshMark();
      if (!this.job.place.modeless) chmodSync(file, this.modeFor(step, model));
      setMark(file, mark);
    } else {
      const bytes = this.job.data.subarray(offset, offset + batchedBytes(step));
      if (digestOfBytes(bytes) !== digestOf(entry)) throw new Stale();
      mark = freshMark();
      writeNewFile(file, bytes, this.modeFor(step, model), this.job.place, mark);
    }
    ownLike(file, model);
    return mark;
  }

  /** An existing file keeps its mode, and may be run by those who may read it. */
  private modeFor(step: Step, existing?: Stats): number {
    const executable = isExecutable(step.entry);
    if (!existing?.isFile()) {
      return (executable ? 0o777 : 0o666) & (step.private ? 0o700 : 0o777) & this.job.place.allowedMode;
    }
    const mode = existing.mode & 0o777;
    if (executable === isExecutable(step.old)) return mode;
    return executable ? mode | ((mode & 0o444) >> 2) | 0o100 : mode & 0o666;
  }

  private replace(step: Step, source: string, target: string, stats: Stats, rename = moveOver): void {
    this.guardIgnores(step, step.path, source);
    const kept = isGrowingLog(step, source, target, stats)
      ? undefined
      : this.trash.keep(target, step.path, step.reason ?? "overwritten", stats);
    try {
      if (!isSameVersion(lstatIfThere(target), stats)) throw new Stale();
      rename(source, target);
    } catch (error) {
      if (kept) discard(kept);
      throw error;
    }
  }

  /** Resolving a conflict is the user's own word. */
  private guardIgnores({ reason }: Step, path: string, incoming?: string): void {
    const { ownsIgnores, root } = this.job.place;
    if (ownsIgnores && reason !== "conflict" && isIgnoreFile(path)) refuseLifting(onDisk(root, path), incoming);
  }

  private move(step: Step, from: string, target: string): void {
    const source = this.parents.resolve(from);
    const moved = this.expect(source, step.entry, step.fromStamp);
    const respelled = fold(from) === fold(step.path) && lstatIfThere(target)?.ino === moved?.ino;
    const stats = respelled ? undefined : this.expect(target, step.old, step.stamp);
    if (stats) this.replace(step, source, target, stats, renameSync);
    else renameSync(source, target);
  }

  private remove({ path, old, reason, stamp }: Step, target: string): void {
    const { place, rules } = this.job;
    if (reason === "residue") clearResidue(place.root, path, new Ignores(rules), this.trash);
    else if (old === FOLDER) rmdirSync(target);
    else {
      const stats = this.expect(target, old, stamp);
      if (stats) this.trash.take(target, path, reason ?? "deleted", stats);
    }
  }

  /** The file's stats if it holds `entry`, which is a file, a link or nothing. */
  private expect(file: string, entry: Entry | undefined, stamp: number | undefined): Stats | undefined {
    const stats = lstatIfThere(file);
    let found: Entry | undefined;
    if (stats?.isSymbolicLink()) found = linkEntry(readlinkSync(file));
    else if (!stats?.isFile() || entry === undefined) found = stats && "other";
    else found = stampOf(stats) === stamp ? entry : hashFile(file, this.job.place.modeless).entry;
    if (found !== entry) throw new Stale();
    return stats;
  }
}

const LOG_BYTES = 64 * 1024;
const LOG_GAP_MS = 60_000;

/** A file that only grows loses nothing, and keeping every length of a busy log would fill the disk. */
function isGrowingLog({ entry, reason }: Step, source: string, target: string, old: Stats): boolean {
  const isBusy = old.isFile() && old.size > LOG_BYTES && Date.now() - old.mtimeMs < LOG_GAP_MS;
  return isBusy && reason === undefined && sizeOf(entry) > old.size && startsWith(source, target);
}

/** A name that is taken although nothing has exactly that name has a twin, on a disk that folds names. */
function failureOf(error: unknown, step: Step, target: string): string {
  const message = explain(error);
  if (message !== STALE || step.old !== undefined) return message;
  try {
    const name = nameOf(step.path);
    const names = lstatIfThere(target) ? readdirSync(dirname(target)) : [];
    const twin = names.includes(name) ? undefined : names.find((other) => fold(other) === fold(name));
    if (twin === undefined) return message;
    const twinPath = step.path.slice(0, -name.length) + twin;
    return `This disk takes ${step.path} and ${twinPath} for the same name. Rename one of them on the other side.`;
  } catch {
    return message;
  }
}
