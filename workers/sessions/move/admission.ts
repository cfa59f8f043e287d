// What the destination takes from a listing, whoever wrote it.
import { isGitFolderName } from "../../../platform/git-folder.ts";
import type { Manifest } from "../../../protocol/move-contract.ts";
import { TEMPORARY_PREFIX } from "../../../replica/disk/staging.ts";
import { type Entry, FOLDER, IGNORED, isFile, isLink, isProblem } from "../../../replica/entry.ts";
import { nameProblem } from "../../../replica/folder/boundary.ts";
import { isAtOrUnder, nameOf, parentOf } from "../../../replica/relative-path.ts";
import { Tree } from "../../../replica/tree.ts";
import { ATTACHMENTS, NATIVE } from "./belongings.ts";
import { inWork, splitAtGit, WORK } from "./inventory.ts";
import type { NativeConversation } from "./native.ts";
import { GIT, isGitData } from "./repository.ts";

export class Admission {
  readonly tree = new Tree();
  private readonly repositories: Set<string>;

  constructor(
    private readonly manifest: Manifest,
    private readonly native: NativeConversation | undefined,
  ) {
    this.repositories = new Set(manifest.repositories.map(([folder]) => folder));
  }

  add(file: string, entry: Entry): void {
    const isNew = this.tree.folders.has(parentOf(file)) && this.tree.get(file) === undefined;
    if (!isNew || !this.admits(file, entry)) throw refusal(file);
    if (entry !== IGNORED && nameProblem(nameOf(file)))
      throw new Error(`This system cannot hold the name ${inWork(file) ?? file}. Rename it.`);
    this.tree.set(file, entry);
  }

  /** Every folder that the manifest names must be one, and no link. */
  finish(): Tree {
    const { within } = this.manifest.passport;
    const gitFolders = [...this.repositories].map((folder) => [WORK, folder, GIT].filter(Boolean).join("/"));
    for (const folder of [within ? `${WORK}/${within}` : WORK, ...gitFolders])
      if (!this.tree.folders.has(folder)) throw refusal(folder);
    return this.tree;
  }

  private admits(file: string, entry: Entry): boolean {
    if (file === WORK || file === NATIVE || file === ATTACHMENTS) return entry === FOLDER;
    const isPlain = entry === FOLDER || isFile(entry) || isProblem(entry);
    const relative = inWork(file);
    if (relative === undefined) {
      if (parentOf(file) === ATTACHMENTS) return isPlain && entry !== FOLDER;
      const isNative = isPlain && isAtOrUnder(NATIVE, file);
      return isNative && Boolean(this.native?.admits(file.slice(NATIVE.length + 1), entry === FOLDER));
    }
    if (entry === IGNORED) return true;
    const split = splitAtGit(relative);
    if (!split) {
      const name = nameOf(file);
      return (isPlain || isLink(entry)) && !isGitFolderName(name) && !name.toLowerCase().startsWith(TEMPORARY_PREFIX);
    }
    if (!this.repositories.has(split.repository)) return false;
    return split.inner === "" ? entry === FOLDER : isPlain && isGitData(split.inner);
  }
}

function refusal(file: string): Error {
  return new Error(`Refused: the other machine listed ${file} in a way that no move does.`);
}
