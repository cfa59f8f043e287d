// New content is made out of sight, and enters the folder in one step.
import { randomUUID } from "node:crypto";
import {
  closeSync,
  cpSync,
  fchmodSync,
  futimesSync,
  lchownSync,
  linkSync,
  lstatSync,
  lutimesSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  unlinkSync,
  writeSync,
} from "node:fs";
import path from "node:path";
import { codeOf } from "../../platform/errors.ts";
import { stampOf } from "./content.ts";
import { Stale } from "./failure.ts";

/** Sync never sees a name that starts so. */
export const TEMPORARY_PREFIX = ".towline-tmp-";

/** A synced folder, and what a thread must know to write in it. */
export interface Place {
  /** A real path. */
  root: string;
  /** A folder on the same disk. */
  staging: string;
  trash: string;
  /** Where the root lies in the folder whose trash it shares. */
  trashPrefix?: string;
  /** The permission bits that this user's umask lets a new file have. */
  allowedMode: number;
  modeless: boolean;
  /** Whether the other side may only add to `.towlineignore`. */
  ownsIgnores?: boolean;
}

const run = randomUUID().slice(0, 13);
let made = 0;

export const stagedName = ({ staging }: Place): string => `${staging}${path.sep}new-${run}-${made++}`;

export const lstatIfThere = (file: string): Stats | undefined => lstatSync(file, { throwIfNoEntry: false });

/** Unlike a stamp, this survives a rename or a new hard link. */
export const isSameVersion = (now: Stats | undefined, before: Stats): boolean =>
  now?.ino === before.ino && now.mtimeMs === before.mtimeMs && now.size === before.size;

/** An mtime of now that the file system's own clock will not give again, so that any later write shows in the stamp. */
export const freshMark = (): number => Date.now() - 0.5;

export function writeAt(fd: number, bytes: Uint8Array, position: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done);
}

export function writeNewFile(file: string, bytes: Uint8Array, mode: number, place: Place, mark: number): void {
  const fd = openSync(file, "wx", mode);
  try {
    writeAt(fd, bytes, 0);
    if ((mode & ~place.allowedMode) !== 0 && !place.modeless) fchmodSync(fd, mode);
    futimesSync(fd, mark / 1000, mark / 1000);
  } catch (error) {
    unlinkSync(file);
    throw error;
  } finally {
    closeSync(fd);
  }
}

export function setMark(file: string, mark: number): void {
  lutimesSync(file, mark / 1000, mark / 1000);
}

/** The stamp of a file that was written with this mark, unless someone has written it since or the disk rounded it. */
export function stampIfMarked(file: string, mark: number): number | undefined {
  const stats = lstatIfThere(file);
  return stats && Math.abs(stats.mtimeMs - mark) < 0.002 ? stampOf(stats) : undefined;
}

const [userId, groupId] = [process.getuid?.(), process.getgid?.()];
const SET_GROUP = 0o2000;

/** Gives a staged file the owner of the file that it replaces or the folder that it enters, as far as this user may. */
export function ownLike(file: string, model: Stats): void {
  const inheritsGroup = userId === 0 || !model.isDirectory() || (model.mode & SET_GROUP) !== 0;
  const [uid, gid] = [userId === 0 ? model.uid : userId, inheritsGroup ? model.gid : groupId];
  if (uid === undefined || gid === undefined || (uid === userId && gid === groupId)) return;
  try {
    lchownSync(file, uid, gid);
  } catch {
    // The content matters more than an owner that this user cannot give.
  }
}

export function copyExactly(from: string, to: string): void {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
}

/** Renames, even into another mount inside the folder. */
export function moveOver(staged: string, target: string): void {
  try {
    renameSync(staged, target);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
    const beside = path.join(path.dirname(target), TEMPORARY_PREFIX + path.basename(staged));
    try {
      copyExactly(staged, beside);
      renameSync(beside, target);
    } finally {
      discard(beside);
    }
    discard(staged);
  }
}

/** Moves a staged file to a name that must be free. A hard link refuses to replace anything, where the disk has them. */
export function moveIntoVacancy(staged: string, target: string): void {
  try {
    linkSync(staged, target);
  } catch {
    if (lstatIfThere(target)) throw new Stale();
    moveOver(staged, target);
    return;
  }
  unlinkSync(staged);
}

export function discard(file: string): void {
  rmSync(file, { recursive: true, force: true });
}
