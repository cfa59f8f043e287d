import { type FSWatcher, lstatSync, readdirSync, watch } from "node:fs";
import path from "node:path";
import { MAX_REPOSITORY_DEPTH } from "../../../protocol/pairing-contract.ts";

/** A burst of new files costs one listing of their folder. */
const SETTLE_MS = 150;
/** For a folder that cannot be watched or listed. */
const RETRY_MS = 5000;
const WATCHES_TREES = process.platform !== "linux";

interface Folder {
  watcher?: FSWatcher;
  children: Set<string>;
  isRepository: boolean;
}

export interface FinderOptions {
  root: string;
  isIgnored(folder: string): boolean;
  /** A folder has gained or lost its `.git`. Its path is relative, with `/` between names. */
  onRepository(folder: string, present: boolean): void;
}

const childOf = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/** Watches the top few levels of a workspace for folders that hold a `.git`. It follows no link. */
export class RepositoryFinder {
  private readonly folders = new Map<string, Folder>();
  private readonly pending = new Map<string, NodeJS.Timeout>();

  constructor(private readonly options: FinderOptions) {
    this.listSoon("", 0);
  }

  close(): void {
    this.forget("");
  }

  private listSoon(folder: string, ms: number): void {
    if (!this.pending.has(folder)) this.pending.set(folder, setTimeout(() => this.list(folder), ms).unref());
  }

  private list(relative: string): void {
    this.pending.delete(relative);
    const folder = this.folders.get(relative) ?? { children: new Set<string>(), isRepository: false };
    this.folders.set(relative, folder);
    const absolute = path.join(this.options.root, relative);
    try {
      if (relative === "" || !WATCHES_TREES) folder.watcher ??= this.watch(relative, absolute);
    } catch {
      this.listSoon(relative, RETRY_MS);
    }
    try {
      const mayDescend = relative === "" || relative.split("/").length < MAX_REPOSITORY_DEPTH;
      const entries = readdirSync(absolute, { withFileTypes: true });
      const names = new Set(entries.filter((entry) => mayDescend && entry.isDirectory()).map(({ name }) => name));
      for (const name of folder.children) if (!names.has(name)) this.forgetChild(relative, name);
      for (const name of names) {
        if (folder.children.has(name) || name === ".git" || this.options.isIgnored(childOf(relative, name))) continue;
        folder.children.add(name);
        this.listSoon(childOf(relative, name), 0);
      }
      this.mark(
        relative,
        folder,
        entries.some(({ name }) => name === ".git"),
      );
    } catch {
      this.listSoon(relative, RETRY_MS);
    }
  }

  private watch(relative: string, absolute: string): FSWatcher {
    const startOver = (): void => {
      this.forget(relative);
      this.listSoon(relative, SETTLE_MS);
    };
    return watch(absolute, { recursive: WATCHES_TREES, persistent: false }, (event, file) => {
      if (event !== "rename") return;
      // The root has no parent to tell that it was replaced; its own watcher then reports its name.
      if (file === null || (relative === "" && file === path.basename(absolute))) return startOver();
      const names = file.split(path.sep);
      const name = names.pop() ?? "";
      this.changed(names.reduce(childOf, relative), name);
    }).on("error", startOver);
  }

  private changed(relative: string, name: string): void {
    const folder = this.folders.get(relative);
    if (!folder) return;
    // What has that name now may be another folder than the one being watched.
    if (name === ".git") this.mark(relative, folder, false);
    else this.forgetChild(relative, name);
    // Saving a file must not cost a listing of its folder, which may be large.
    if (this.pending.has(relative) || (name !== ".git" && !isFolder(path.join(this.options.root, relative, name))))
      return;
    this.listSoon(relative, SETTLE_MS);
  }

  private mark(relative: string, folder: Folder, isRepository: boolean): void {
    if (folder.isRepository === isRepository) return;
    folder.isRepository = isRepository;
    this.options.onRepository(relative, isRepository);
  }

  private forgetChild(relative: string, name: string): void {
    if (this.folders.get(relative)?.children.delete(name)) this.forget(childOf(relative, name));
  }

  private forget(relative: string): void {
    clearTimeout(this.pending.get(relative));
    this.pending.delete(relative);
    const folder = this.folders.get(relative);
    if (!folder) return;
    for (const name of folder.children) this.forget(childOf(relative, name));
    folder.watcher?.close();
    this.folders.delete(relative);
    this.mark(relative, folder, false);
  }
}

function isFolder(file: string): boolean {
  try {
    return lstatSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
  } catch {
    return false;
  }
}
