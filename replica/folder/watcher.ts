import { type FSWatcher, readFileSync, watch } from "node:fs";
import path from "node:path";
import { codeOf } from "../../platform/errors.ts";
import { tunable } from "../../platform/time.ts";
import { childPath, onDisk } from "../relative-path.ts";

const RECURSIVE = process.platform === "darwin" || process.platform === "win32";
const MAX_WATCHES = tunable("TOWLINE_SYNC_MAX_WATCHES", Number.POSITIVE_INFINITY);

interface Hints {
  changed(path: string): void;
  /** Events were lost. */
  overflowed(): void;
}

const watchers = new Set<Watcher>();
let eventsThisTurn = 0;
let queueLimit: number | undefined;

/** Linux drops events past its queue's length and Node does not say so. One turn reads the whole queue, which all watchers share. */
function countEvent(): void {
  if (eventsThisTurn++ > 0) return;
  setImmediate(() => {
    queueLimit ??= readQueueLimit();
    if (eventsThisTurn >= queueLimit / 4) for (const watcher of watchers) watcher.hints.overflowed();
    eventsThisTurn = 0;
  });
}

function readQueueLimit(): number {
  try {
    return Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  } catch {
    return 16_384;
  }
}

/** Hints at what may have changed under a root. */
export class Watcher {
  /** The folders that must be polled, as the system has no watch left for them. */
  readonly unwatched = new Set<string>();
  private readonly handles = new Map<string, FSWatcher>();

  constructor(
    private readonly root: string,
    readonly hints: Hints,
  ) {}

  /** Always makes a new watch: the folder may have been replaced by another of the same name. */
  watch(folder: string): void {
    if (RECURSIVE && folder !== "") return;
    const previous = this.handles.get(folder);
    this.handles.delete(folder);
    this.unwatched.add(folder);
    watchers.add(this);
    try {
      if (this.handles.size >= MAX_WATCHES) return;
      const handle = watch(onDisk(this.root, folder), { persistent: false, recursive: RECURSIVE }, (_, name) => {
        countEvent();
        if (name === null) this.hints.overflowed();
        else this.hints.changed(childPath(folder, RECURSIVE ? name.replaceAll(path.sep, "/") : name));
      });
      handle.on("error", () => this.hints.overflowed());
      this.handles.set(folder, handle);
      this.unwatched.delete(folder);
    } catch (error) {
      // The listing that follows finds the same fault, and reports it.
      if (["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) this.unwatched.delete(folder);
    } finally {
      previous?.close();
    }
  }

  unwatch(folder: string): void {
    this.handles.get(folder)?.close();
    this.handles.delete(folder);
    this.unwatched.delete(folder);
  }

  close(): void {
    for (const folder of this.handles.keys()) this.unwatch(folder);
    this.unwatched.clear();
    watchers.delete(this);
  }
}
