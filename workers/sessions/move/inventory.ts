// What a session takes along, as one tree: `folder` is its work, and the other parts are the agent's.
import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import path from "node:path";
import { codeOf, messageOf } from "../../../platform/errors.ts";
import { isGitFolderName } from "../../../platform/git-folder.ts";
import { isWithin, ownPaths } from "../../../platform/paths.ts";
import { MAX_ENTRIES } from "../../../protocol/replica.ts";
import { lstatIfThere, TEMPORARY_PREFIX } from "../../../replica/disk/staging.ts";
import { linkStaysInside } from "../../../replica/folder/boundary.ts";
import { childPath, onDisk, parentOf } from "../../../replica/relative-path.ts";
import { Slices } from "../../../replica/slices.ts";
import { GIT, isGitData, type Permit, Repository } from "./repository.ts";
import { Includes, isOutput, isSecret, REASONS } from "./staying.ts";

export const WORK = "folder";
const WORK_PREFIX = `${WORK}/`;

/** A path of the tree as a path in the session's folder, if it lies there. */
export const inWork = (file: string): string | undefined =>
  file.startsWith(WORK_PREFIX) ? file.slice(WORK_PREFIX.length) : undefined;

/** Splits a path in the session's folder at its `.git`. */
export function splitAtGit(file: string): { repository: string; inner: string } | undefined {
  const at = `/${file}/`.indexOf(`/${GIT}/`);
  return at < 0
    ? undefined
    : { repository: file.slice(0, Math.max(0, at - 1)), inner: file.slice(at + GIT.length + 1) };
}

export interface Taker {
  folder(file: string): void;
  file(file: string, place: string, stats: Stats): void;
  link(file: string, target: string): void;
  stays(file: string, reason: string, isFolder: boolean): void;
}

/** Files on this disk, arranged as a tree. */
export interface Walk {
  /** Each folder comes directly before what it holds. */
  walk(taker: Taker): Promise<void>;
  locate(file: string): string;
}

/** The innermost repository around a path. */
interface Tracking {
  /** The length of its folder's path, with the slash. */
  skip: number;
  tracked: Set<string>;
  ignored: Set<string>;
}

export interface Scope {
  /** A real path. */
  folder: string;
  include: string[];
  permit: Permit;
  /** Further files and folders, by their path in the tree. */
  extras: Map<string, string>;
}

export class Inventory implements Walk {
  /** Those that the last walk met, by their folder. */
  readonly repositories = new Map<string, Repository>();
  private readonly includes: Includes;
  private readonly own = new Set(ownPaths());
  private readonly slices = new Slices();
  private entries = 0;

  constructor(readonly scope: Scope) {
    this.includes = new Includes(scope.include);
  }

  async walk(taker: Taker): Promise<void> {
    this.entries = 0;
    try {
      taker.folder(WORK);
      await this.walkWork("", taker);
      for (const [file, place] of this.scope.extras) await walkPlain(file, place, { ...taker, link() {} });
    } catch (error) {
      if (codeOf(error) !== "EACCES") throw error;
      throw new Error(`Not all of it can be read (${messageOf(error)}). Give this user access, or have git ignore it.`);
    }
  }

  locate(file: string): string {
    const relative = file === WORK ? "" : inWork(file);
    if (relative === undefined) {
      for (let part = file; part !== ""; part = parentOf(part)) {
        const place = this.scope.extras.get(part);
        if (place) return onDisk(place, file.slice(part.length + 1));
      }
      throw new Error(`${file} is no part of the session.`);
    }
    const split = splitAtGit(relative);
    return (
      (split && this.repositories.get(split.repository)?.locate(split.inner)) ?? onDisk(this.scope.folder, relative)
    );
  }

  /** `inherited` is why the folder's untracked files stay, when only some of it travels. */
  private async walkWork(folder: string, taker: Taker, outer?: Tracking, inherited?: string): Promise<void> {
    const place = onDisk(this.scope.folder, folder);
    const names = namesIn(place);
    const repository = names.includes(GIT) ? await Repository.at(place, this.scope.permit) : undefined;
    const tracking = repository ? await this.enter(folder, repository, taker) : outer;
    for (const name of names) {
      if (name.startsWith(TEMPORARY_PREFIX) || (repository && name === GIT)) continue;
      if (this.slices.isOver) await this.slices.next();
      const [file, childPlace] = [childPath(folder, name), onDisk(place, name)];
      const stats = this.count(childPlace);
      if (!stats) continue;
      const [inTree, isFolder] = [WORK_PREFIX + file, stats.isDirectory()];
      const barred = this.barred(name, childPlace, stats);
      if (barred) {
        taker.stays(inTree, barred, isFolder);
        continue;
      }
      const key = file.slice(tracking?.skip).normalize();
      const isTracked = tracking?.tracked.has(key) ?? false;
      let target = stats.isSymbolicLink() ? readlinkSync(childPlace) : undefined;
      if (target && !isTracked && path.isAbsolute(target) && isWithin(this.scope.folder, path.resolve(target)))
        target = path.relative(place, target) || ".";
      let reason: string | undefined;
      if (isFolder || !isTracked) {
        if (isSecret(name)) reason = REASONS.secret;
        else if (isOutput(name) && !isTracked && (isFolder || name.startsWith("."))) reason = REASONS.output;
        else if (tracking?.ignored.has(key)) reason = REASONS.ignored;
        else if (target && !linkStaysInside(file, target)) reason = REASONS.link;
        else if (!repository) reason = inherited;
        if (reason && this.includes.has(file, isFolder)) reason = undefined;
      }
      if (isFolder && (!reason || isTracked || this.includes.leadsInto(file))) {
        taker.folder(inTree);
        await this.walkWork(file, taker, tracking, reason);
      } else if (reason) taker.stays(inTree, reason, isFolder);
      else if (target) taker.link(inTree, target);
      else taker.file(inTree, childPlace, stats);
    }
  }

  /** Why no pattern can bring it along. */
  private barred(name: string, place: string, stats: Stats): string | undefined {
    if (this.own.has(place)) return REASONS.own;
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) return REASONS.special;
    return isGitFolderName(name) ? REASONS.broken : undefined;
  }

  private async enter(folder: string, repository: Repository, taker: Taker): Promise<Tracking> {
    repository.checkWhole();
    this.repositories.set(folder, repository);
    const [tracked, ignored] = await Promise.all([repository.tracked(), repository.ignored()]);
    await this.walkGit(WORK_PREFIX + childPath(folder, GIT), "", repository, taker);
    return { skip: folder === "" ? 0 : folder.length + 1, tracked, ignored };
  }

  private async walkGit(top: string, folder: string, repository: Repository, taker: Taker): Promise<void> {
    taker.folder(folder === "" ? top : `${top}/${folder}`);
    for (const name of repository.names(folder).sort()) {
      if (this.slices.isOver) await this.slices.next();
      const inner = childPath(folder, name);
      const place = repository.locate(inner);
      const stats = isGitData(inner) ? this.count(place) : undefined;
      if (stats?.isDirectory()) await this.walkGit(top, inner, repository, taker);
      else if (stats?.isFile()) taker.file(`${top}/${inner}`, place, stats);
      else if (stats?.isSymbolicLink()) throw new Error(`${place} is a link. Put what it leads to in its place.`);
    }
  }

  private count(place: string): Stats | undefined {
    if (++this.entries > MAX_ENTRIES)
      throw new Error(`${this.scope.folder} holds over ${MAX_ENTRIES} files and folders. Have git ignore some.`);
    const stats = lstatSync(place, { throwIfNoEntry: false });
    if (!stats && place.includes("\ufffd")) throw new Error(`The name of ${place} is not UTF-8. Rename it.`);
    return stats;
  }
}

/** A folder that has vanished since it was met holds nothing. */
function namesIn(place: string): string[] {
  try {
    return readdirSync(place).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** Takes a file, or a folder with all that it holds. No link is followed. */
export async function walkPlain(file: string, place: string, taker: Taker, slices = new Slices()): Promise<void> {
  if (slices.isOver) await slices.next();
  const stats = lstatIfThere(place);
  if (stats?.isFile()) taker.file(file, place, stats);
  else if (stats?.isSymbolicLink()) taker.link(file, readlinkSync(place));
  else if (stats?.isDirectory()) {
    if (file !== "") taker.folder(file);
    for (const name of namesIn(place)) await walkPlain(childPath(file, name), onDisk(place, name), taker, slices);
  }
}
