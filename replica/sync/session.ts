// Keeps two open endpoints in step: each round reconciles what changed, and rounds run side by side on distinct paths.
import type { Changes, Operation } from "../../protocol/replica.ts";
import { type Conflict, type FileProblem, otherSide, type Side } from "../../protocol/sync-files.ts";
import type { Endpoint } from "../endpoint.ts";
import { isFile } from "../entry.ts";
import { IGNORE_FILE } from "../ignores.ts";
import { STALE } from "../operation.ts";
import { type Plan, reconcile, rootsOf, SIDES, type Situation } from "../reconcile.ts";
import { childPath } from "../relative-path.ts";
import type { Agreed } from "./agreed.ts";
import { pairRenames } from "./batches.ts";
import { type DeletionGuard, QUIET_MS } from "./deletion-guard.ts";
import { Findings } from "./findings.ts";
import { Meter } from "./meter.ts";
import { Transfer } from "./transfer.ts";

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 120_000;

export interface SessionParts extends Record<Side, Endpoint>, Pick<Situation, "source" | "modeless"> {
  agreed: Agreed;
  guards: Record<Side, DeletionGuard>;
  autoheal(): boolean;
  /** Says whether the ignore files still give the rules that the endpoints were opened with. */
  rulesStand(): Promise<boolean>;
  onChange(): void;
}

export interface RoundOptions {
  /** Both sides have just been scanned, so deletions need not wait for quiet. */
  settled?: boolean;
  /** The side whose removals the user has confirmed. */
  confirmed?: Side;
  /** Reconcile only these paths, on the user's word. */
  only?: { paths: string[]; reason?: "conflict" };
}

export class Session {
  readonly conflicts = new Findings<Conflict>();
  readonly problems = new Findings<FileProblem>();
  /** The operations that failed. They are tried again, ever less often. */
  readonly failures = new Findings<FileProblem>();
  readonly unread = new Findings<FileProblem>();
  meter?: Meter;
  /** Resolves once the session has been stopped and nothing is under way, with the error that stopped it if one did. */
  readonly ended: Promise<unknown>;
  private readonly stopped = new AbortController();
  private readonly transfers: Record<Side, Transfer>;
  private readonly rounds = new Set<Promise<void>>();
  private readonly busy = new Set<string>();
  private readonly postponed = new Set<string>();
  private readonly failedBefore = new Set<string>();
  private dirty = new Set([""]);
  private checkingRules?: Promise<void>;
  private scheduled = false;
  private nextRoundAt = 0;
  private retryMs = FIRST_RETRY_MS;
  private retryTimer?: NodeJS.Timeout;
  private quietTimer?: NodeJS.Timeout;
  private error: unknown;

  constructor(readonly parts: SessionParts) {
    const { signal } = this.stopped;
    const transferTo = (side: Side): Transfer =>
      new Transfer(parts[otherSide(side)], parts[side], {
        signal,
        sending: (operations) => parts.agreed.intend(side, operations),
        moved: (bytes) => {
          this.meter?.moved(bytes);
          parts.onChange();
        },
        finished: (operations, failures) => this.finished(side, operations, failures),
      });
    this.transfers = { local: transferTo("local"), remote: transferTo("remote") };
    for (const side of SIDES) parts[side].events.on("changes", this.changed);
    this.ended = new Promise((resolve) => signal.addEventListener("abort", resolve)).then(async () => {
      await Promise.all(this.rounds);
      return this.error;
    });
    this.round();
  }

  get isStopped(): boolean {
    return this.stopped.signal.aborted;
  }

  get isWorking(): boolean {
    const { guards } = this.parts;
    return this.rounds.size > 0 || SIDES.some((side) => guards[side].waiting.length > 0 && !guards[side].hold);
  }

  stop(error?: unknown): void {
    if (this.isStopped) return;
    this.error = error;
    this.stopped.abort();
    clearTimeout(this.retryTimer);
    clearTimeout(this.quietTimer);
    for (const side of SIDES) this.parts[side].events.off("changes", this.changed);
  }

  /** Works until nothing that is known is left to do, trying what failed once more. */
  async drain(): Promise<void> {
    this.markFailures();
    // What keeps changing must not keep the caller for ever.
    for (let pass = 0; pass < 8 && !this.isStopped; pass++) {
      await this.checkingRules;
      this.round({ settled: true });
      if (this.rounds.size === 0 && !this.checkingRules) return;
      await Promise.all(this.rounds);
    }
  }

  mark(paths: Iterable<string>): void {
    for (const path of paths) this.dirty.add(path);
    this.schedule();
  }

  round({ settled = false, confirmed, only }: RoundOptions = {}): void {
    if (this.isStopped || this.checkingRules) return;
    const started = performance.now();
    const { agreed, guards, local, remote, source, modeless } = this.parts;
    const clearResidue = only !== undefined || this.parts.autoheal();
    const situation = {
      base: agreed.tree,
      local: local.tree,
      remote: remote.tree,
      busy: this.busy,
      source,
      modeless,
      clearResidue,
    };
    const guarded = only
      ? []
      : SIDES.filter((side) => settled || !guards[side].hold || !this.leavesAlone(guards[side].waiting));
    for (const side of guarded) for (const { path } of guards[side].waiting) this.dirty.add(path);
    const roots = rootsOf(only?.paths ?? this.dirty, situation);
    if (!only) this.dirty = new Set();
    const plan = reconcile(roots, situation);
    this.record(roots, plan);
    for (const side of SIDES) {
      const puts = plan.puts[side];
      const mayRename = (path: string): boolean =>
        !this.failedBefore.has(path) && agreed.facts.held[side]?.reason !== "replaced";
      let removals = pairRenames(puts, plan.removals[side], mayRename);
      // A postponed path may turn out to be the new name of a file that seems deleted.
      const unsure = this.postponed.size > 0;
      const scanning = unsure || this.parts[otherSide(side)].isScanning;
      const moment = { now: performance.now(), scanning, settled: settled && !unsure };
      if (side === confirmed) guards[side].reset();
      else if (only) for (const operation of [...puts, ...removals]) operation.reason ??= only.reason;
      else if (!guarded.includes(side) || !guards[side].admits(removals, moment)) removals = [];
      guards[side].arriving(puts, moment.now);
      this.start(side, puts, removals);
    }
    clearTimeout(this.quietTimer);
    if (SIDES.some((side) => guards[side].waiting.length > 0 && !guards[side].hold)) {
      this.quietTimer = setTimeout(() => this.schedule(), QUIET_MS / 4);
    }
    // Large plans take their turn, so that a burst of changes is not planned over and over.
    this.nextRoundAt = performance.now() + 2 * (performance.now() - started);
    this.parts.onChange();
  }

  /** Plain edits of other files cannot change a hold, so they need not go over it again. */
  private leavesAlone(held: Operation[]): boolean {
    const { agreed, local, remote } = this.parts;
    for (const path of this.dirty) {
      if (![agreed.tree, local.tree, remote.tree].every((tree) => isFile(tree.get(path)))) return false;
    }
    return !held.some(({ path }) => this.dirty.has(path));
  }

  private record(roots: Set<string>, plan: Plan): void {
    for (const findings of [this.conflicts, this.problems, this.failures, this.unread]) findings.clear(roots);
    for (const conflict of plan.conflicts) this.conflicts.add(conflict);
    for (const problem of plan.problems) this.problems.add(problem);
    for (const problem of plan.unread) this.unread.add(problem);
    for (const path of plan.postponed) this.postponed.add(path);
    for (const [path, entry] of plan.agreed) this.parts.agreed.set(path, entry);
    this.parts.agreed.save();
  }

  private start(side: Side, puts: Operation[], removals: Operation[]): void {
    const operations = [...puts, ...removals];
    if (operations.length === 0) return;
    for (const { path, from } of operations) this.busy.add(path).add(from ?? path);
    this.meter ??= new Meter();
    this.meter.planned(operations);
    const round = this.transfers[side]
      .run(puts, removals)
      .catch((error: unknown) => this.stop(error))
      .then(() => {
        this.rounds.delete(round);
        if (this.rounds.size > 0) return;
        this.meter = undefined;
        void this.parts.agreed.compact();
        this.parts.onChange();
      });
    this.rounds.add(round);
  }

  private finished(side: Side, operations: Operation[], failures: Map<number, string>): void {
    const { agreed } = this.parts;
    const [target, source] = [this.parts[side], this.parts[otherSide(side)]];
    for (const [index, { path, from, old, entry }] of operations.entries()) {
      const message = failures.get(index);
      if (message === undefined) {
        if (from !== undefined) agreed.set(from, undefined);
        agreed.set(path, entry);
        this.failedBefore.delete(path);
      } else this.fail({ side, path, message });
      for (const freed of from === undefined ? [path] : [path, from]) {
        agreed.settle(freed);
        this.busy.delete(freed);
        const postponed = this.postponed.delete(freed);
        const [now, wanted] = [target.tree.get(freed), source.tree.get(freed)];
        const left = freed === from ? undefined : entry;
        // An operation that failed waits for its retry, unless one of the sides has moved on. A rename's source has none.
        const replan = freed === from || (message === STALE && (now !== old || wanted !== entry));
        if (message === undefined ? postponed || now !== left || wanted !== left : replan) this.dirty.add(freed);
      }
    }
    agreed.save();
    this.meter?.finished(operations);
    if (this.dirty.size > 0) this.schedule();
  }

  private fail(failure: FileProblem): void {
    if (!this.failures.covers(failure.path)) this.failures.add(failure);
    if (!this.failedBefore.has(failure.path)) {
      this.failedBefore.add(failure.path);
      if (this.retryMs > FIRST_RETRY_MS) {
        clearTimeout(this.retryTimer);
        [this.retryTimer, this.retryMs] = [undefined, FIRST_RETRY_MS];
      }
    }
    if (this.retryTimer || this.isStopped) return;
    this.retryTimer = setTimeout(() => {
      this.retryTimer = undefined;
      this.retryMs = Math.min(LAST_RETRY_MS, 3 * this.retryMs);
      this.markFailures();
    }, this.retryMs).unref();
  }

  private markFailures(): void {
    this.mark(this.failures.list().map(({ path }) => path));
  }

  private readonly changed = (changes: Changes): void => {
    for (const [folder, children] of changes) {
      for (const [name] of children) {
        const path = childPath(folder, name);
        if (path === IGNORE_FILE) this.checkRules();
        if (!this.busy.has(path)) this.dirty.add(path);
      }
    }
    if (this.dirty.size > 0) this.schedule();
  };

  /** Nothing is planned meanwhile: a file that was saved along with its ignore must not slip out. */
  private checkRules(): void {
    const check: Promise<void> = this.parts.rulesStand().then(
      (stand) => {
        if (!stand) this.stop();
        if (this.checkingRules === check) this.checkingRules = undefined;
        this.schedule();
      },
      (error: unknown) => this.stop(error),
    );
    this.checkingRules = check;
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    const run = (): void => {
      this.scheduled = false;
      try {
        this.round();
      } catch (error) {
        this.stop(error);
      }
    };
    const wait = this.nextRoundAt - performance.now();
    if (wait > 2) setTimeout(run, wait);
    else setImmediate(run);
  }
}
