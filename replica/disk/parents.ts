import { lstatSync, realpathSync, type Stats } from "node:fs";
import { onDisk, parentOf } from "../relative-path.ts";
import { Stale } from "./failure.ts";

/** Vouches, for the length of one job, that no link lies on the way from a real root to a path. */
export class Parents {
  private readonly checked = new Set<string>();
  private readonly stats = new Map<string, Stats>();

  constructor(private readonly root: string) {}

  /** Where a path is on disk. */
  resolve(path: string): string {
    this.check(parentOf(path));
    return onDisk(this.root, path);
  }

  check(folder: string): void {
    if (this.checked.has(folder)) return;
    const expected = onDisk(this.root, folder);
    if (realpathSync.native(expected) !== expected) throw new Stale();
    this.checked.add(folder);
  }

  statsOfParent(path: string): Stats {
    const folder = parentOf(path);
    const stats = this.stats.get(folder) ?? lstatSync(onDisk(this.root, folder));
    this.stats.set(folder, stats);
    return stats;
  }
}
