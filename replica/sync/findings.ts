import { hasAncestorIn, parentOf } from "../relative-path.ts";

/** Conflicts or problems by path. Each stands until its part of the tree is reconciled again. */
export class Findings<Finding extends { path: string }> {
  private readonly byPath = new Map<string, Finding>();
  /** The folders that lead to a finding, which spare most edits a pass over all of them. */
  private readonly folders = new Set<string>();

  add(finding: Finding): void {
    this.byPath.set(finding.path, finding);
    for (let folder = parentOf(finding.path); !this.folders.has(folder); folder = parentOf(folder)) {
      this.folders.add(folder);
    }
  }

  get(path: string): Finding | undefined {
    return this.byPath.get(path);
  }

  /** Whether there is a finding for a folder that leads to this path. */
  covers(path: string): boolean {
    return hasAncestorIn(this.byPath, path);
  }

  list(): Finding[] {
    return [...this.byPath.values()];
  }

  /** Drops the findings at or under the roots. */
  clear(roots: Set<string>): void {
    if (this.byPath.size === 0) return;
    let anyBelow = false;
    for (const root of roots) {
      this.byPath.delete(root);
      anyBelow ||= this.folders.has(root);
    }
    if (anyBelow) for (const path of this.byPath.keys()) if (hasAncestorIn(roots, path)) this.byPath.delete(path);
    if (this.byPath.size === 0) this.folders.clear();
  }
}
