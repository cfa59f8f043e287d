// What a replica refuses, whoever asks.
import path from "node:path";
import { isWithin, ownPaths, realPath } from "../../platform/paths.ts";
import { isRelativePath, type Operation, type Rules } from "../../protocol/replica.ts";
import { TEMPORARY_PREFIX } from "../disk/staging.ts";
import { FOLDER, isLeaf, isLink, textOf } from "../entry.ts";
import { Ignores } from "../ignores.ts";
import { fold, isAtOrUnder, nameOf } from "../relative-path.ts";

const WINDOWS_NAME =
  /[<>:"\\|?*\p{Cc}]|[. ]$|~\d+(\.[^.]*)?$|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/iu;

/** Why this system cannot hold a name, or would take it for another. */
export function nameProblem(name: string, platform: NodeJS.Platform = process.platform): string | undefined {
  if (platform !== "win32" || !WINDOWS_NAME.test(name)) return undefined;
  return "Windows cannot hold that name. Rename it on the other side, or add it to .towlineignore.";
}

/** Whether a link stays inside the folder. A `..` after a name could undo another link, so it may only lead. */
export function linkStaysInside(link: string, target: string): boolean {
  if (/^(\/|[a-z]:)|\\/i.test(target)) return false;
  const names = target.split("/").filter((name) => name !== "" && name !== ".");
  const ups = names.lastIndexOf("..") + 1;
  return ups < link.split("/").length && names.slice(0, ups).every((name) => name === "..");
}

export class Boundary {
  readonly ignores: Ignores;
  /** Folded paths that are never read or written. */
  private readonly sealed: string[];

  constructor(root: string, stateFolder: string, rules: Rules, sealed: string[]) {
    this.ignores = new Ignores(rules);
    const own = [...ownPaths(), realPath(stateFolder)];
    if (own.some((folder) => isWithin(folder, root))) {
      throw new Error(`${root} lies in Towline's own state, which sync never touches. Choose another folder.`);
    }
    const inside = own.filter((file) => isWithin(root, file)).map((file) => path.relative(root, file));
    this.sealed = [...sealed, ...inside.map((file) => file.replaceAll(path.sep, "/"))].map(fold);
  }

  excludes(file: string, isFolder: boolean): boolean {
    return this.ignores.matches(file, isFolder) || (this.sealed.length > 0 && this.sealed.includes(fold(file)));
  }

  /** Why an operation may not be done, in a folder that is known to be synced. */
  refusal({ path: file, old, entry, reason }: Operation): string | undefined {
    const isSynced = (state?: string): boolean => state === undefined || state === FOLDER || isLeaf(state);
    if (!isRelativePath(file) || !isSynced(old) || !isSynced(entry) || old === entry)
      return "That is no change that sync makes.";
    const leadsToSealed = (): boolean => this.sealed.some((sealed) => isAtOrUnder(fold(file), sealed));
    if (entry === undefined)
      return reason === "residue" && leadsToSealed() ? "It holds Towline's own state." : undefined;
    if (nameOf(file).startsWith(TEMPORARY_PREFIX) || this.excludes(file, entry === FOLDER)) {
      return "Sync never writes this path here. Add it to .towlineignore.";
    }
    if (isLink(entry) && (!linkStaysInside(file, textOf(entry)) || leadsToSealed())) {
      return "Sync makes only links that stay inside the folder. Make it relative, or add it to .towlineignore.";
    }
    return nameProblem(nameOf(file));
  }
}
