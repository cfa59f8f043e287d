import { tunable } from "../../platform/time.ts";
import type { Operation } from "../../protocol/replica.ts";
import type { Hold, Side } from "../../protocol/sync-files.ts";
import { isLeaf } from "../entry.ts";
import type { Agreed, Held } from "./agreed.ts";

export const QUIET_MS = tunable("TOWLINE_SYNC_QUIET_MS", 250);
/** A folder that never falls quiet still has its deletions judged. */
const MAX_WAIT_MS = 10_000;
const WINDOW_MS = 60_000;
const SMALLEST_GUARDED_TREE = 10;
const EXAMPLES = 5;

export interface Moment {
  now: number;
  /** Whether the side that deleted is still finding changes. */
  scanning: boolean;
  /** Set when both sides have just been scanned in full, which makes waiting for quiet needless. */
  settled: boolean;
}

/** Decides when the deletions planned for one side may be applied. */
export class DeletionGuard {
  /** The removals that were last kept back. */
  waiting: Operation[] = [];
  hold?: Hold;
  private readonly recent = new Map<string, number>();
  /** Files that were made while deletions were being counted. They are no part of the tree that is measured. */
  private readonly newcomers = new Map<string, number>();
  private wait?: { since: number; grewAt: number; total: number };

  constructor(
    private readonly side: Side,
    private readonly agreed: Pick<Agreed, "tree" | "facts" | "saveFacts">,
  ) {}

  /** Takes every removal that is due on this side, and says whether they go ahead now. */
  admits(removals: Operation[], { now, scanning, settled }: Moment): boolean {
    const files = removals.filter(({ old }) => isLeaf(old)).map(({ path }) => path);
    if (removals.length === 0) return this.release();
    this.expire(now);
    this.wait ??= { since: now, grewAt: now, total: this.agreed.tree.files + this.recent.size };
    if (removals.length > this.waiting.length) this.wait.grewAt = now;
    this.waiting = removals;
    const quiet = settled || now - this.wait.since > MAX_WAIT_MS || (!scanning && now - this.wait.grewAt >= QUIET_MS);
    const standing = this.agreed.facts.held[this.side];
    if (!quiet && !standing) return false;
    const held = standing && stillHolds(standing, files.length) ? standing : this.judge(files, this.wait.total);
    if (!held) {
      for (const path of files) {
        this.recent.delete(path);
        if (!this.newcomers.delete(path)) this.recent.set(path, now);
      }
      return this.release();
    }
    this.store(held);
    const totalFiles = Math.max(held.total, files.length);
    this.hold = {
      side: this.side,
      reason: held.reason,
      files: files.length,
      totalFiles,
      examples: files.slice(0, EXAMPLES),
    };
    return false;
  }

  /** Takes the writes that are due on this side. Neither switching branches nor a tool's scratch files add up to a loss. */
  arriving(puts: Operation[], now: number): void {
    this.expire(now);
    if (this.recent.size === 0 && !this.wait) return;
    for (const { path, old, entry, from } of puts) {
      if (old !== undefined || !isLeaf(entry) || this.recent.delete(path) || from !== undefined) continue;
      if (!this.newcomers.has(path)) this.newcomers.set(path, now);
    }
  }

  /** The user has decided, so the count starts afresh. */
  reset(): void {
    this.recent.clear();
    this.release();
  }

  private expire(now: number): void {
    for (const times of [this.recent, this.newcomers]) {
      for (const [path, at] of times) {
        if (now - at < WINDOW_MS) break;
        times.delete(path);
      }
    }
  }

  private judge(files: string[], total: number): Held | undefined {
    const deletedBefore = this.recent.size - files.filter((path) => this.recent.has(path)).length;
    if (files.length > 1 && files.length + deletedBefore >= total) return { reason: "emptied", deletedBefore, total };
    // Newcomers count among the deletions of the moment, but do not add to the earlier ones.
    const newcomers = files.filter((path) => this.newcomers.has(path)).length;
    const held: Held = { reason: "mass-deletion", deletedBefore: Math.max(0, deletedBefore - newcomers), total };
    return total >= SMALLEST_GUARDED_TREE && stillHolds(held, files.length) ? held : undefined;
  }

  private release(): true {
    this.waiting = [];
    this.wait = undefined;
    this.hold = undefined;
    this.store(undefined);
    return true;
  }

  private store(held: Held | undefined): void {
    if (this.agreed.facts.held[this.side] === held) return;
    this.agreed.facts.held[this.side] = held;
    this.agreed.saveFacts();
  }
}

function stillHolds({ reason, deletedBefore, total }: Held, files: number): boolean {
  return files > 0 && (reason !== "mass-deletion" || deletedBefore + files > total / 2);
}
