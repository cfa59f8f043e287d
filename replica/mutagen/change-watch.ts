// Says that something in a folder has changed, and not what: Mutagen scans the whole tree whatever it is told.
import { lstatSync, readdirSync } from "node:fs";
import { coalesce } from "../../platform/coalesce.ts";
import type { Rules } from "../../protocol/replica.ts";
import { WATCH_LINES } from "../../protocol/ssh.ts";
import { TEMPORARY_PREFIX } from "../disk/staging.ts";
import { Watcher } from "../folder/watcher.ts";
import { Ignores } from "../ignores.ts";
import { childPath, isAtOrUnder, nameOf, onDisk } from "../relative-path.ts";
import { Slices } from "../slices.ts";
import { MUTAGEN_TEMPORARY } from "./messages.ts";

const ROOT_CHECK_MS = 2000;
/** Lets the events of one save arrive together. */
const GATHER_MS = 2;

export interface WatchEvents {
  changed(): void;
  /** The watch has become incomplete: the system has no watches left. */
  failed(): void;
}

export interface Watch {
  /** Whether every change is seen. If not, Mutagen must poll. */
  isComplete: boolean;
  close(): void;
}

export async function watchChanges(root: string, rules: Rules, events: WatchEvents): Promise<Watch> {
  const ignores = new Ignores(rules);
  const watched = new Set<string>();
  const unlisted = new Set([""]);
  const watcher = new Watcher(root, { changed, overflowed: () => list("") });
  let [isStarted, isClosed] = [false, false];
  let gathering: NodeJS.Timeout | undefined;
  let inode = statsOf("")?.ino;

  function statsOf(file: string) {
    try {
      return lstatSync(onDisk(root, file), { throwIfNoEntry: false });
    } catch {
      return undefined;
    }
  }

  function announce(): void {
    if (gathering) return;
    gathering = setTimeout(() => {
      gathering = undefined;
      if (!isClosed) events.changed();
    }, GATHER_MS);
  }

  function isIgnored(file: string, isFolder: boolean): boolean {
    const name = nameOf(file);
    return name.startsWith(MUTAGEN_TEMPORARY) || name.startsWith(TEMPORARY_PREFIX) || ignores.matches(file, isFolder);
  }

  function changed(file: string): void {
    const isFolder = statsOf(file)?.isDirectory() ?? false;
    if (isIgnored(file, isFolder)) return;
    if (isFolder) list(file);
    else if (watched.has(file)) {
      for (const folder of watched) if (isAtOrUnder(file, folder) && watched.delete(folder)) watcher.unwatch(folder);
    }
    if (!isFolder) announce();
  }

  function list(folder: string): void {
    unlisted.add(folder);
    void walk();
  }

  // A folder is watched before it is listed, and the change is announced after both, so nothing in it is missed.
  const walk = coalesce(async () => {
    const slices = new Slices();
    for (const folder of unlisted) {
      if (isClosed) return;
      unlisted.delete(folder);
      watcher.watch(folder);
      watched.add(folder);
      try {
        for (const child of readdirSync(onDisk(root, folder), { withFileTypes: true })) {
          if (child.isDirectory() && !isIgnored(childPath(folder, child.name), true))
            unlisted.add(childPath(folder, child.name));
        }
      } catch {
        // Mutagen's scan meets the same fault, and reports it.
      }
      if (slices.isOver) await slices.next();
    }
    if (!isStarted || isClosed) return;
    if (watcher.unwatched.size > 0) events.failed();
    announce();
  });

  const rootCheck = setInterval(() => {
    const now = statsOf("")?.ino;
    if (now !== inode) list("");
    inode = now;
  }, ROOT_CHECK_MS).unref();

  function close(): void {
    isClosed = true;
    clearInterval(rootCheck);
    watcher.close();
  }

  await walk();
  isStarted = true;
  const isComplete = watcher.unwatched.size === 0;
  if (!isComplete) close();
  return { isComplete, close };
}

/** Serves a watch to another computer, as lines of text. */
export async function printChanges(root: string, rules: Rules, print: (text: string) => void): Promise<Watch> {
  const failed = (): void => print(`${WATCH_LINES.incomplete}\n`);
  const watch = await watchChanges(root, rules, { changed: () => print("\n"), failed });
  print(`${watch.isComplete ? WATCH_LINES.complete : WATCH_LINES.incomplete}\n`);
  return watch;
}
