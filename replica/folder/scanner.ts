// Keeps an index true to its folder. It never says that a path is absent without having seen so.
import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { codeOf } from "../../platform/errors.ts";
import { type Hashed, stampOf, YOUNG_MS } from "../disk/content.ts";
import { explain } from "../disk/failure.ts";
import { Parents } from "../disk/parents.ts";
import { lstatIfThere, TEMPORARY_PREFIX } from "../disk/staging.ts";
import {
  type Entry,
  FOLDER,
  IGNORED,
  isFile,
  isLeaf,
  linkEntry,
  PENDING,
  problemEntry,
  REBUILDABLE,
  sizeOf,
} from "../entry.ts";
import { REBUILDABLE_NAMES } from "../ignores.ts";
import { STALE } from "../operation.ts";
import { childPath, nameOf, onDisk, parentOf } from "../relative-path.ts";
import { Slices } from "../slices.ts";
import type { FolderIndex } from "./folder-index.ts";
import type { Hasher } from "./hasher.ts";
import { Watcher } from "./watcher.ts";

/** Lets the events of one save arrive together. */
const GATHER_MS = 1;
const NAMES_PER_STEP = 256;
const UNSTEADY_RETRY_MS = 250;
const BAD_NAME = problemEntry("Its name is not valid UTF-8. Rename it.");

export interface ScanOwner {
  root: string;
  index: FolderIndex;
  hasher: Hasher;
  /** Paths that sync is writing. Each is marked afterwards. */
  writing: { has(path: string): boolean };
  isExcluded(path: string, isFolder: boolean): boolean;
  /** False while the root is gone or another, when nothing found under it counts. */
  checkRoot(): boolean;
  rootFailed(message: string): void;
  /** Called after each stretch of work. */
  progressed(): void;
}

export class Scanner {
  readonly watcher: Watcher;
  private readonly marked = new Map<string, Set<string>>();
  /** Folders to list, each with whether to go on into the folders that are known in it. */
  private readonly unlisted = new Map<string, boolean>();
  /** Files being hashed, each with the stamp that it had and whether it has been marked since. */
  private readonly hashing = new Map<string, { stamp: number; again: boolean }>();
  private work?: Promise<void>;
  /** While set, paths that are already indexed are judged against the ignores again. */
  private rulesChanged = false;

  constructor(private readonly owner: ScanOwner) {
    this.watcher = new Watcher(owner.root, { changed: (path) => this.mark(path), overflowed: () => this.rescan() });
  }

  get isScanning(): boolean {
    return this.marked.size + this.unlisted.size + this.hashing.size > 0;
  }

  mark(path: string): void {
    const [folder, name] = [parentOf(path), nameOf(path)];
    if (name.startsWith(TEMPORARY_PREFIX) || !this.owner.index.folders.has(folder)) return;
    this.marked.set(folder, (this.marked.get(folder) ?? new Set()).add(name));
    this.wake();
  }

  /** Sync has written this path, so a hash that was begun before says nothing of it. */
  written(path: string): void {
    this.hashing.delete(path);
    this.mark(path);
  }

  rescan(rulesChanged = false): void {
    this.rulesChanged ||= rulesChanged;
    this.unlisted.set("", true);
    this.wake();
  }

  pollUnwatched(): void {
    for (const folder of this.watcher.unwatched) {
      if (!this.unlisted.has(folder)) this.unlisted.set(folder, process.platform !== "linux");
    }
    this.wake();
  }

  /** Resolves when all that was asked for so far is in the index. */
  async settled(): Promise<void> {
    await this.work;
    await this.owner.hasher.finished();
  }

  stop(): void {
    this.watcher.close();
    for (const queue of [this.marked, this.unlisted, this.hashing]) queue.clear();
  }

  private wake(): void {
    this.work ??= new Promise((resolve) => setTimeout(resolve, GATHER_MS)).then(() => this.run());
  }

  private async run(): Promise<void> {
    const slices = new Slices();
    const steps = this.steps();
    try {
      while (this.owner.checkRoot()) {
        let done: boolean | undefined;
        do done = steps.next().done;
        while (!done && !slices.isOver);
        if (done) return;
        this.owner.progressed();
        await slices.next();
      }
      this.stop();
    } finally {
      this.work = undefined;
      this.rulesChanged = false;
      this.owner.hasher.send();
      this.owner.progressed();
    }
  }

  /** Marked paths go before each listing, so that an edit does not wait for a scan. */
  private *steps(): Generator<void> {
    yield* this.lookAtMarked();
    for (const [folder, deep] of this.unlisted) {
      this.unlisted.delete(folder);
      yield* this.list(folder, deep);
      yield* this.lookAtMarked();
    }
  }

  private *lookAtMarked(): Generator<void> {
    if (this.marked.size === 0) return;
    for (const [folder, names] of this.marked) {
      this.marked.delete(folder);
      yield* this.lookAtAll(folder, [...names], "marked");
    }
    this.owner.hasher.send();
  }

  private *list(folder: string, deep: boolean): Generator<void> {
    const { index, root, writing } = this.owner;
    if (folder !== "" && index.get(folder) !== PENDING && index.get(folder) !== FOLDER) return;
    if (!this.isReal(folder)) return;
    let names: string[];
    try {
      this.watcher.watch(folder);
      names = readdirSync(onDisk(root, folder)).filter((name) => !name.startsWith(TEMPORARY_PREFIX));
    } catch (error) {
      this.failed(folder, error);
      return;
    }
    if (folder !== "") index.set(folder, FOLDER);
    const known = index.children(folder);
    const listed = new Set(known.size > 0 ? names : []);
    for (const name of known.keys()) {
      if (!listed.has(name) && !writing.has(childPath(folder, name))) this.record(folder, name, undefined);
    }
    for (const name of names.slice(NAMES_PER_STEP)) {
      if (!known.has(name) && !writing.has(childPath(folder, name))) index.setChild(folder, name, PENDING);
    }
    yield* this.lookAtAll(folder, names, deep ? "deep" : "shallow");
  }

  private *lookAtAll(folder: string, names: string[], why: "marked" | "deep" | "shallow"): Generator<void> {
    for (let first = 0; first < names.length; first += NAMES_PER_STEP) {
      if (!this.owner.index.folders.has(folder)) return;
      if ((why === "marked" || first > 0) && !this.isReal(folder)) return;
      for (const name of names.slice(first, first + NAMES_PER_STEP)) {
        try {
          this.look(folder, name, why);
        } catch (error) {
          this.failed(childPath(folder, name), error);
        }
      }
      yield;
    }
  }

  /** Whether a folder is still reached without a link. If not, its parent is asked what has become of it. */
  private isReal(folder: string): boolean {
    try {
      new Parents(this.owner.root).check(folder);
      return true;
    } catch (error) {
      this.failed(folder, error);
      return false;
    }
  }

  private failed(path: string, error: unknown): void {
    const message = explain(error);
    if (path === "") this.owner.rootFailed(message);
    else if (message !== STALE) this.record(parentOf(path), nameOf(path), problemEntry(message));
    else {
      this.record(parentOf(path), nameOf(path), PENDING);
      setTimeout(() => this.mark(path), YOUNG_MS).unref();
    }
  }

  private look(folder: string, name: string, why: "marked" | "deep" | "shallow"): void {
    const { index, root, writing } = this.owner;
    const path = childPath(folder, name);
    if (writing.has(path)) return;
    const file = onDisk(root, path);
    const stats = lstatIfThere(file);
    const known = index.children(folder).get(name);
    if (!stats) {
      const garbled = name.includes("\ufffd") && readdirSync(onDisk(root, folder)).includes(name);
      const entry = garbled && this.owner.isExcluded(path, false) ? IGNORED : BAD_NAME;
      this.record(folder, name, garbled ? entry : undefined);
      return;
    }
    if (known === undefined && why === "marked" && this.mayBeMisspelled(folder, name, stats)) {
      if (!this.unlisted.has(folder)) this.unlisted.set(folder, false);
      return;
    }
    const isFolder = stats.isDirectory();
    const judged = !this.rulesChanged && (isFolder ? known === FOLDER : isLeaf(known));
    if (!judged && this.owner.isExcluded(path, isFolder)) {
      this.record(folder, name, REBUILDABLE_NAMES.includes(name) ? REBUILDABLE : IGNORED);
    } else if (isFolder) {
      if (known !== FOLDER) this.record(folder, name, PENDING);
      if (known !== FOLDER || why !== "shallow") this.unlisted.set(path, true);
    } else if (stats.isSymbolicLink()) this.record(folder, name, linkEntry(readlinkSync(file)));
    else if (!stats.isFile()) this.record(folder, name, IGNORED);
    else if (index.stampOfChild(folder, name) !== stampOf(stats)) this.hash(path, file, stats, known);
  }

  /** A disk that folds names answers to any spelling, and only a listing tells the true one. */
  private mayBeMisspelled(folder: string, name: string, { ino }: Stats): boolean {
    const spellings = [name.toUpperCase(), name.toLowerCase(), name.normalize("NFC"), name.normalize("NFD")];
    return spellings.some((other) => {
      try {
        const file = onDisk(this.owner.root, childPath(folder, other));
        return other !== name && lstatSync(file, { throwIfNoEntry: false })?.ino === ino;
      } catch (error) {
        return codeOf(error) !== "ENAMETOOLONG";
      }
    });
  }

  private hash(path: string, file: string, stats: Stats, known: Entry | undefined): void {
    const { index, hasher } = this.owner;
    if (!isFile(known)) index.set(path, PENDING);
    const running = this.hashing.get(path);
    if (running) {
      running.again ||= running.stamp !== stampOf(stats) || Date.now() - stats.ctimeMs < YOUNG_MS;
      return;
    }
    const job = { stamp: stampOf(stats), again: false };
    this.hashing.set(path, job);
    const take = ({ entry, stamp }: Hashed): void => {
      if (this.hashing.get(path) !== job) return;
      this.hashing.delete(path);
      if (index.get(path) !== undefined && !this.owner.writing.has(path)) index.set(path, entry, stamp);
      if (entry === problemEntry(STALE)) setTimeout(() => this.mark(path), UNSTEADY_RETRY_MS).unref();
      else if (job.again) this.mark(path);
      this.owner.progressed();
    };
    // Most programs empty a file before they write it.
    const justEmptied = stats.size === 0 && sizeOf(known) > 0 && Date.now() - stats.ctimeMs < YOUNG_MS;
    if (justEmptied) hasher.addLater(file, take);
    else hasher.add(file, stats.size, take);
  }

  private record(folder: string, name: string, entry: Entry | undefined): void {
    const path = childPath(folder, name);
    this.hashing.delete(path);
    if (entry !== PENDING) this.watcher.unwatch(path);
    this.owner.index.setChild(folder, name, entry);
  }
}
