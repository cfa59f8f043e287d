import { accessSync, constants, existsSync, statSync } from "node:fs";
import path from "node:path";
import { codeOf, messageOf } from "../../platform/errors.ts";
import { isGitFolderName } from "../../platform/git-folder.ts";
import { absolutePath, isWithin, ownPaths, realPath } from "../../platform/paths.ts";
import type { Pairing } from "../../state/sync.ts";

const overlap = (a: string, b: string): boolean => isWithin(a, b) || isWithin(b, a);

/** The real path of a folder that may be synced beside those pairings. It need not exist yet. */
export function checkFolder(typed: string, others: Pairing[]): string {
  const refuse = (why: string): never => {
    throw new Error(`${absolutePath(typed)} cannot be synced: ${why}. Choose another folder with --dir.`);
  };
  if (typed.trim() === "") throw new Error("--dir is empty. Name the folder to sync.");
  let folder: string;
  try {
    folder = realPath(absolutePath(typed));
    let existing = folder;
    while (!existsSync(existing)) existing = path.dirname(existing);
    if (!statSync(existing).isDirectory()) throw new Error("it is a file");
    accessSync(existing, constants.R_OK | constants.W_OK);
  } catch (error) {
    const reasons: Record<string, string> = { EACCES: "you may not write there", ENOTDIR: "it lies under a file" };
    return refuse(reasons[codeOf(error) ?? ""] ?? messageOf(error));
  }
  if (folder.split(path.sep).some(isGitFolderName)) refuse("it is git's own data");
  const own = ownPaths().find((kept) => overlap(kept, folder));
  if (own) refuse(`it overlaps ${own}, which is Towline's own`);
  const rival = others.find((other) => other.folder && overlap(other.folder.path, folder));
  if (rival) refuse(`it overlaps ${rival.folder?.path}, which syncs with ${rival.sandboxId}`);
  return folder;
}
