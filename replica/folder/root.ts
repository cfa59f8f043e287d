// Which folder a root is, and what its disk can do.
import { chmodSync, lstatSync, mkdirSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { codeOf } from "../../platform/errors.ts";
import { explain } from "../disk/failure.ts";
import { lstatIfThere, type Place, stagedName, TEMPORARY_PREFIX } from "../disk/staging.ts";

const STAGING_IN_ROOT = `${TEMPORARY_PREFIX}staging`;

/** The root's inode and birth time. A device number would change with a reboot or a new container. It throws where there is no folder. */
export function identityOf(root: string): string {
  const stats = lstatIfThere(root);
  if (!stats?.isDirectory())
    throw new Error(`${root} is gone or is no longer a folder. Bring it back, or make it again.`);
  return `${stats.ino}:${knowsBirthTimes() ? stats.birthtimeMs : 0}`;
}

let birthTimes: boolean | undefined;

/** Where Linux will not tell birth times, Node gives the ctime for them. /proc has none, so it shows which is so. */
function knowsBirthTimes(): boolean {
  birthTimes ??= process.platform !== "linux" || !lstatIfThere("/proc/self")?.birthtimeMs;
  return birthTimes;
}

export const trashIn = (stateFolder: string): string => path.join(stateFolder, "trash");

export function describePlace(root: string, stateFolder: string): Place {
  const outside = path.join(stateFolder, "staging");
  mkdirSync(outside, { recursive: true, mode: 0o700 });
  const staging = isSameMount(outside, root) ? outside : path.join(root, STAGING_IN_ROOT);
  const place = {
    root,
    staging,
    trash: trashIn(stateFolder),
    allowedMode: 0o755,
    modeless: process.platform === "win32",
  };
  const probe = stagedName(place);
  try {
    openStaging(place);
    writeFileSync(probe, "", { mode: 0o777 });
    place.allowedMode = statSync(probe).mode & 0o777;
    place.modeless ||= !keepsModes(probe);
    rmSync(probe);
  } catch {
    // A disk that takes no file is read all the same, and each write to it names the cause.
  }
  closeStaging(place);
  return place;
}

function keepsModes(file: string): boolean {
  try {
    return [0o600, 0o700].every((mode) => {
      chmodSync(file, mode);
      return (statSync(file).mode & 0o100) === (mode & 0o100);
    });
  } catch {
    return false;
  }
}

/** Two mounts of one disk have the same device, and only a rename tells them apart. It is refused before its source is sought. */
function isSameMount(one: string, other: string): boolean {
  const absent = `${TEMPORARY_PREFIX}absent`;
  try {
    renameSync(path.join(one, absent), path.join(other, absent));
  } catch (error) {
    if (codeOf(error) === "EXDEV") return false;
  }
  return lstatSync(one).dev === lstatSync(other).dev;
}

export function openStaging({ staging }: Place): void {
  try {
    if (!lstatIfThere(staging)?.isDirectory()) mkdirSync(staging, 0o700);
  } catch (error) {
    throw new Error(explain(error));
  }
}

/** A staging folder inside the synced one is there only while it holds something. */
export function closeStaging({ staging }: Place): void {
  try {
    if (path.basename(staging) === STAGING_IN_ROOT) rmdirSync(staging);
  } catch {
    // It holds a transfer that may resume.
  }
}
