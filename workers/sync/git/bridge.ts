import { lstatSync } from "node:fs";
import type { Socket } from "node:net";
import path from "node:path";
import { coalesce } from "../../../platform/coalesce.ts";
import { messageOf } from "../../../platform/errors.ts";
import type { Log } from "../../../platform/log.ts";
import { tunable } from "../../../platform/time.ts";
import type { WorkspaceRepository } from "../../../protocol/pairing-contract.ts";
import type { RepositoryReport } from "../../../protocol/sync-report.ts";
import { Clone, folderWithin, Refusal } from "./clone.ts";
import { followWorkspace } from "./follow.ts";

/** How often a clone that was left alone is looked at, which costs a few `stat`s until it has changed. */
const RECHECK_MS = tunable("TOWLINE_GIT_RECHECK_MS", 1000);
const MAX_RETRY_MS = 300_000;
const DETACHED = "the workspace is on no branch";

export interface BridgeOptions {
  folder: string;
  uploadPack(repository: string, local: Socket): Promise<void>;
  log: Pick<Log, "info">;
  onChange(): void;
}

interface Attempt {
  report: RepositoryReport;
  /** The clone as it was before the attempt. */
  stamp: string;
  /** After a failure that may pass by itself. */
  retry?: { at: number; waitedMs: number };
}

/** Keeps the clones in a pairing's folder at the commits of the workspace's repositories. It goes one way. */
export class GitBridge {
  private wanted: WorkspaceRepository[] = [];
  private attempts = new Map<string, Attempt>();
  private paused = false;
  private recheck?: NodeJS.Timeout;
  private readonly stopped = new AbortController();

  constructor(private readonly options: BridgeOptions) {}

  /** Returns once every repository that is due has been followed or refused. */
  readonly settle = coalesce(() => this.pass());

  setRepositories(repositories: WorkspaceRepository[]): void {
    this.wanted = repositories;
    const paths = new Set(repositories.map((repository) => repository.path));
    this.attempts = new Map([...this.attempts].filter(([known]) => paths.has(known)));
    this.options.onChange();
    void this.settle();
  }

  setPaused(paused: boolean): void {
    this.paused = paused;
    void this.settle();
  }

  /** File sync may have brought a folder that a repository waits for. */
  filesChanged(): void {
    if (this.isWaiting()) void this.settle();
  }

  status(): RepositoryReport[] {
    return [...this.attempts.values()].map(({ report }) => report);
  }

  stop(): void {
    this.stopped.abort();
    clearTimeout(this.recheck);
  }

  private isWaiting(): boolean {
    return this.status().some(({ refusal }) => refusal !== undefined && refusal !== DETACHED);
  }

  private async pass(): Promise<void> {
    clearTimeout(this.recheck);
    for (const repository of this.wanted) {
      if (this.paused || this.stopped.signal.aborted) return;
      const last = this.attempts.get(repository.path);
      if (!this.isDue(repository, last)) continue;
      const attempt = await this.attempt(repository, last);
      if (!this.wanted.some((listed) => listed.path === repository.path)) continue;
      this.attempts.set(repository.path, attempt);
      const { refusal } = attempt.report;
      if (refusal && refusal !== last?.report.refusal) this.options.log.info(`git in /${repository.path}: ${refusal}`);
      if (JSON.stringify(attempt.report) !== JSON.stringify(last?.report)) this.options.onChange();
    }
    if (this.isWaiting()) this.recheck = setTimeout(this.settle, RECHECK_MS).unref();
  }

  private isDue({ path: relative, branch = "", commit }: WorkspaceRepository, last: Attempt | undefined): boolean {
    if (last?.report.commit !== commit || last.report.branch !== branch) return true;
    if (last.report.refusal === undefined) return false;
    return last.stamp !== this.stampOf(relative) || (last.retry !== undefined && performance.now() >= last.retry.at);
  }

  private async attempt(repository: WorkspaceRepository, last?: Attempt): Promise<Attempt> {
    const { path: relative, identity, branch, commit } = repository;
    const report = { path: relative, branch: branch ?? "", commit };
    const stamp = this.stampOf(relative);
    try {
      if (branch === undefined) throw new Refusal(DETACHED);
      const clone = await Clone.open(this.options.folder, relative, commit, this.stopped.signal);
      await followWorkspace(clone, { identity, branch, commit }, (local) => this.options.uploadPack(relative, local));
      return { report, stamp };
    } catch (error) {
      const refused = { ...report, refusal: messageOf(error) };
      if (error instanceof Refusal) return { report: refused, stamp };
      // A failed attempt may itself have touched the clone, which must not make the next one due at once.
      const waitedMs = Math.min(MAX_RETRY_MS, (last?.retry?.waitedMs ?? RECHECK_MS / 2) * 2);
      return { report: refused, stamp: this.stampOf(relative), retry: { at: performance.now() + waitedMs, waitedMs } };
    }
  }

  /** Git takes a lock in its own folder for every change to HEAD or the index, which moves that folder's time. */
  private stampOf(relative: string): string {
    try {
      const folder = folderWithin(this.options.folder, relative);
      const [own, ...gits] = ["", ".git", ".git/refs/heads", ".git/refs/remotes/origin"].map((name) =>
        lstatSync(path.join(folder, name), { throwIfNoEntry: false }),
      );
      return [own?.isDirectory(), ...gits.map((stats) => stats?.mtimeMs)].join();
    } catch (error) {
      return messageOf(error);
    }
  }
}
