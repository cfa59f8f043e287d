// Build output that keeps a folder which the other side deleted.
import { lstatSync, readdirSync, rmdirSync } from "node:fs";
import { isGitFolderName } from "../platform/git-folder.ts";
import { isRelativePath } from "../protocol/replica.ts";
import { Stale } from "./disk/failure.ts";
import { Parents } from "./disk/parents.ts";
import { type Ignores, REBUILDABLE_NAMES, SECRET_NAMES } from "./ignores.ts";
import { childPath, onDisk } from "./relative-path.ts";
import type { Trash } from "./trash.ts";

/**
 * Trashes the build output in a folder and removes the folder, or throws and touches nothing. It judges the disk as
 * it is now, and refuses:
 * - a path that is empty or absolute, or has a dot segment, a backslash or a link in it;
 * - anything that cannot be read, and any file that sync would carry;
 * - anything that is ignored by another pattern than the name of known build output;
 * - a repository or a secret, however deep.
 */
export function clearResidue(root: string, folder: string, ignores: Ignores, trash: Trash): void {
  if (!isRelativePath(folder) || folder.includes("\\") || folder.split("/").some(isGitFolderName)) {
    throw new Error("Sync does not clear a folder with such a name. Delete it yourself.");
  }
  new Parents(root).check(folder);
  const output: [path: string, size: number][] = [];
  const folders = [folder];
  for (const parent of folders) {
    for (const child of readdirSync(onDisk(root, parent), { withFileTypes: true })) {
      const path = childPath(parent, child.name);
      if (!ignores.matches(path, child.isDirectory())) {
        if (!child.isDirectory()) throw new Stale();
        folders.push(path);
      } else if (REBUILDABLE_NAMES.includes(child.name)) output.push([path, measureOutput(root, path)]);
      else throw notRebuildable(path);
    }
  }
  for (const [path, size] of output) {
    const file = onDisk(root, path);
    trash.take(file, path, "residue", lstatSync(file), size);
  }
  for (const emptied of folders.reverse()) rmdirSync(onDisk(root, emptied));
}

/** The size of a piece of build output. It throws on finding a repository or a secret. */
export function measureOutput(root: string, path: string): number {
  const stats = lstatSync(onDisk(root, path));
  if (!stats.isDirectory()) return stats.size;
  return readdirSync(onDisk(root, path)).reduce((size, name) => {
    if (isGitFolderName(name) || SECRET_NAMES.includes(name)) throw notRebuildable(childPath(path, name));
    return size + measureOutput(root, childPath(path, name));
  }, 0);
}

function notRebuildable(path: string): Error {
  return new Error(`The other side deleted it, but it holds ${path}, which cannot be rebuilt. Move or delete that.`);
}
