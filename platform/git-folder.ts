/** `.git` as any disk may read it: in any letter case, with what NTFS and HFS+ ignore in a name, or by its short name. */
export function isGitFolderName(name: string): boolean {
  return /^(\.git|git~1)[. ]*(:.*)?$/i.test(name.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, ""));
}
