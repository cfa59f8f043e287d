// What sync overwrote or deleted. Each hour has a folder with the kept files under their ids, and an index of them.
import { randomUUID } from "node:crypto";
import { appendFileSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, type Stats } from "node:fs";
import path from "node:path";
import { codeOf, unlessMissing } from "../platform/errors.ts";
import type { Trashed } from "../protocol/sync-files.ts";
import { stampOf } from "./disk/content.ts";
import { Stale } from "./disk/failure.ts";
import { copyExactly, discard, isSameVersion, lstatIfThere, moveIntoVacancy } from "./disk/staging.ts";
import { childPath, isAtOrUnder } from "./relative-path.ts";

export const RETENTION =
  "The trash keeps files for 30 days. Past 2 GiB the oldest go first, but never those of the last 24 hours.";

const HOUR_MS = 3_600_000;
const MAX_AGE_MS = 30 * 24 * HOUR_MS;
const MIN_AGE_MS = 24 * HOUR_MS;
const MAX_BYTES = 2 * 1024 ** 3;
/** The number in the name is the format's version. */
const INDEX = "index.1.jsonl";

type Reason = Trashed["reason"];

/** Its methods block: a process that serves others calls them through the pool. */
export class Trash {
  private ready?: string;

  constructor(
    private readonly folder: string,
    private readonly prefix = "",
  ) {}

  /** Keeps what `file` holds and leaves it in place, to be replaced at once. Gives where it is kept. */
  keep(file: string, relative: string, reason: Reason, stats: Stats): string {
    const kept = this.record(relative, reason, stats, stats.size);
    try {
      // A file with another name could be changed through it while in the trash.
      if (stats.isFile() && stats.nlink === 1) linkSync(file, kept);
      else this.copy(file, kept, stats);
    } catch {
      this.copy(file, kept, stats);
    }
    return kept;
  }

  /** Moves a file, a link or a whole folder into the trash. */
  take(file: string, relative: string, reason: Reason, stats: Stats, size = stats.size): void {
    const kept = this.record(relative, reason, stats, size);
    if (stats.isDirectory() || stats.nlink === 1) {
      try {
        renameSync(file, kept);
        if (stats.isDirectory() || isSameVersion(lstatIfThere(kept), stats)) return;
        // It was saved in the moment since it was checked, and an edit beats a delete.
        moveIntoVacancy(kept, file);
        throw new Stale();
      } catch (error) {
        if (codeOf(error) !== "EXDEV") throw error;
      }
    }
    this.copy(file, kept, stats);
    discard(file);
  }

  /** The entries at or under a path, newest first. */
  list(under = ""): Trashed[] {
    const entries = this.hours().flatMap((hour) => this.read(hour).filter(({ path }) => isAtOrUnder(under, path)));
    return entries.reverse().sort((one, other) => other.at - one.at);
  }

  fileOf(id: string): string {
    return path.join(this.folder, id.slice(0, id.indexOf("-")), id);
  }

  prune(now = Date.now(), maxBytes = MAX_BYTES): void {
    let bytes = 0;
    for (const hour of this.hours().reverse()) {
      const age = now - (Number(hour) + 1) * HOUR_MS;
      for (const { size } of this.read(hour)) bytes += size;
      if (age > MAX_AGE_MS || (age > MIN_AGE_MS && bytes > maxBytes)) discard(path.join(this.folder, hour));
    }
  }

  /** The line comes first: an entry without its file is passed over, but a file without its line would be lost. */
  private record(relative: string, reason: Reason, stats: Stats, size: number): string {
    const at = Date.now();
    const hour = String(Math.floor(at / HOUR_MS));
    if (this.ready !== hour) mkdirSync(path.join(this.folder, hour), { recursive: true, mode: 0o700 });
    this.ready = hour;
    const kind = stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : "file";
    const entry: Trashed = {
      id: `${hour}-${randomUUID().slice(-12)}`,
      path: childPath(this.prefix, relative),
      at,
      reason,
      kind,
      size,
    };
    appendFileSync(path.join(this.folder, hour, INDEX), `\n${JSON.stringify(entry)}`);
    return this.fileOf(entry.id);
  }

  private copy(file: string, kept: string, stats: Stats): void {
    const partial = `${kept}.part`;
    try {
      copyExactly(file, partial);
      const now = lstatIfThere(file);
      if (!now || stampOf(now) !== stampOf(stats)) throw new Stale();
      renameSync(partial, kept);
    } finally {
      discard(partial);
    }
  }

  private hours(): string[] {
    return (unlessMissing(() => readdirSync(this.folder)) ?? []).filter((name) => /^\d+$/.test(name)).sort();
  }

  private read(hour: string): Trashed[] {
    const folder = path.join(this.folder, hour);
    const kept = new Set(unlessMissing(() => readdirSync(folder)));
    const lines = unlessMissing(() => readFileSync(path.join(folder, INDEX), "utf8"))?.split("\n") ?? [];
    return lines.flatMap((line) => {
      try {
        const entry: Trashed = JSON.parse(line);
        return kept.has(entry.id) ? [entry] : [];
      } catch {
        // A line that a crash cut short belongs to a file that was never replaced.
        return [];
      }
    });
  }
}
