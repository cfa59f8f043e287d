// Paths inside a synced folder: names joined by `/`, and the empty string for the folder itself.
import path from "node:path";

export const childPath = (folder: string, name: string): string => (folder === "" ? name : `${folder}/${name}`);
export const parentOf = (file: string): string => file.slice(0, Math.max(0, file.lastIndexOf("/")));
export const nameOf = (file: string): string => file.slice(file.lastIndexOf("/") + 1);

export function isAtOrUnder(folder: string, file: string): boolean {
  return folder === "" || file === folder || (file[folder.length] === "/" && file.startsWith(folder));
}

/** Whether one of the folders that lead to `file` is in the set. */
export function hasAncestorIn(folders: { has(folder: string): boolean }, file: string): boolean {
  for (let folder = file; folder !== ""; ) {
    folder = parentOf(folder);
    if (folders.has(folder)) return true;
  }
  return false;
}

export function onDisk(root: string, file: string): string {
  if (file === "") return root;
  return path.sep === "/" && root !== "/" ? `${root}/${file}` : path.join(root, file);
}

/** Names that a disk which ignores case or Unicode form takes for one have the same fold. */
export const fold = (name: string): string => name.normalize("NFC").toUpperCase().toLowerCase();
