import type { Changes } from "../protocol/replica.ts";
import { type Entry, FOLDER, isLeaf } from "./entry.ts";
import { childPath, nameOf, parentOf } from "./relative-path.ts";

const NO_CHILDREN: ReadonlyMap<string, Entry> = new Map();

/** The one copy of a name that V8 keeps for property keys. A name cut from a path would keep the whole path alive. */
export const sharedName = (name: string): string => Object.keys({ __proto__: null, [name]: 0 })[0] ?? name;

/** The entries of a folder and of all below it. Only a folder has children: replacing one drops them. */
export class Tree {
  /** Each folder's children by name. A folder always comes after its parent. */
  readonly folders = new Map<string, Map<string, Entry>>([["", new Map()]]);
  /** The number of files and links. */
  files = 0;
  /** The number of entries of every kind. */
  size = 0;

  get(path: string): Entry | undefined {
    return path === "" ? FOLDER : this.folders.get(parentOf(path))?.get(nameOf(path));
  }

  children(folder: string): ReadonlyMap<string, Entry> {
    return this.folders.get(folder) ?? NO_CHILDREN;
  }

  set(path: string, entry: Entry | undefined): boolean {
    return this.setChild(parentOf(path), nameOf(path), entry);
  }

  /** Says whether anything changed. Nothing does where `folder` is not a folder. */
  setChild(folder: string, name: string, entry: Entry | undefined): boolean {
    const children = this.folders.get(folder);
    const old = children?.get(name);
    if (!children || old === entry) return false;
    this.forget(folder, name, old);
    if (entry === undefined) {
      children.delete(name);
      return true;
    }
    children.set(old === undefined ? sharedName(name) : name, entry);
    this.size++;
    if (entry === FOLDER) this.folders.set(sharedName(childPath(folder, name)), new Map());
    else if (isLeaf(entry)) this.files++;
    return true;
  }

  apply(changes: Changes): void {
    for (const [folder, children] of changes) {
      for (const [name, entry] of children) this.setChild(folder, name, entry ?? undefined);
    }
  }

  /** Everything below a folder, parents first. */
  *walk(folder = ""): Generator<[path: string, entry: Entry]> {
    const folders = [folder];
    for (const parent of folders) {
      for (const [name, entry] of this.children(parent)) {
        const path = childPath(parent, name);
        yield [path, entry];
        if (entry === FOLDER) folders.push(path);
      }
    }
  }

  clone(): Tree {
    const copy = new Tree();
    for (const [folder, children] of this.folders) copy.folders.set(folder, new Map(children));
    return Object.assign(copy, { files: this.files, size: this.size });
  }

  protected dropFolder(folder: string): void {
    for (const [name, entry] of this.children(folder)) this.forget(folder, name, entry);
    this.folders.delete(folder);
  }

  private forget(folder: string, name: string, entry: Entry | undefined): void {
    if (entry !== undefined) this.size--;
    if (entry === FOLDER) this.dropFolder(childPath(folder, name));
    else if (isLeaf(entry)) this.files--;
  }
}

/** Appends a change to a list, which keeps their order and names each run's folder once. */
export function addChange(changes: Changes, folder: string, name: string, entry: Entry | undefined): void {
  const last = changes.at(-1);
  if (last?.[0] === folder) last[1].push([name, entry ?? null]);
  else changes.push([folder, [[name, entry ?? null]]]);
}
