import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

/** `.git` as any disk may read it: in any letter case, with what NTFS and HFS+ ignore in a name, or by its short name. */
export function isGitFolderName(name: string): boolean {
  return /^(\.git|git~1)[. ]*(:.*)?$/i.test(name.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, ""));
}

/** Git takes its data, settings and hooks from the folder that `commondir` names. This names the folder that it is in. */
export const OWN_COMMON_DIR = "./\n";

export function sharesAnother(gitFolder: string): boolean {
  const file = path.join(gitFolder, "commondir");
  return existsSync(file) && readFileSync(file, "utf8") !== OWN_COMMON_DIR;
}
