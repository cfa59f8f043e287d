import type { Entry } from "../entry.ts";
import { readRecords, writeRecords } from "../record-file.ts";
import { nameOf, parentOf } from "../relative-path.ts";
import { sharedName, Tree } from "../tree.ts";

const FORMAT = "towline digests 1";
type Line = [folder: string, children: [name: string, entry: Entry, stamp: number | null][]];

interface Listener {
  changed(folder: string, name: string, entry: Entry | undefined): void;
  dropped(folder: string): void;
}

/** What a folder held when it was last looked at, with the stamps that vouch for its files' digests. */
export class FolderIndex extends Tree {
  listener?: Listener;
  /** How many stamps were learnt since the last save. */
  unsaved = 0;
  private readonly stamps = new Map<string, Map<string, number>>();
  private saving = Promise.resolve();

  override setChild(folder: string, name: string, entry: Entry | undefined, stamp?: number): boolean {
    const changed = super.setChild(folder, name, entry);
    if (stamp === undefined) this.stamps.get(folder)?.delete(name);
    else if (this.folders.has(folder)) {
      if (!this.stamps.has(folder)) this.stamps.set(sharedName(folder), new Map());
      this.stamps.get(folder)?.set(sharedName(name), stamp);
      this.unsaved++;
    }
    if (changed) this.listener?.changed(folder, name, entry);
    return changed;
  }

  override set(path: string, entry: Entry | undefined, stamp?: number): boolean {
    return this.setChild(parentOf(path), nameOf(path), entry, stamp);
  }

  stampOfChild(folder: string, name: string): number | undefined {
    return this.stamps.get(folder)?.get(name);
  }

  stamp(path: string): number | undefined {
    return this.stampOfChild(parentOf(path), nameOf(path));
  }

  distrust(path: string): void {
    this.stamps.get(parentOf(path))?.delete(nameOf(path));
  }

  /** What is loaded only saves hashing: a scan must follow before the index is used. */
  async load(file: string): Promise<void> {
    await readRecords<Line>(file, FORMAT, ([folder, children]) => {
      for (const [name, entry, stamp] of children) this.setChild(folder, name, entry, stamp ?? undefined);
    });
    this.unsaved = 0;
  }

  save(file: string): Promise<void> {
    this.unsaved = 0;
    this.saving = this.saving.catch(() => {}).then(() => writeRecords(file, FORMAT, this.lines()));
    return this.saving;
  }

  protected override dropFolder(folder: string): void {
    super.dropFolder(folder);
    this.stamps.delete(folder);
    this.listener?.dropped(folder);
  }

  private *lines(): Generator<Line> {
    for (const [folder, children] of this.folders) {
      yield [folder, Array.from(children, ([name, entry]) => [name, entry, this.stampOfChild(folder, name) ?? null])];
    }
  }
}
