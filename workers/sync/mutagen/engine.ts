import type { Client } from "ssh2";
import { redialDelay } from "../../../link/backoff.ts";
import { findMutagen, type MutagenProgram } from "../../../link/mutagen-program.ts";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor, sleep } from "../../../platform/time.ts";
import {
  type FileSyncStatus,
  otherSide,
  type RestoreRequest,
  type Side,
  type TrashEntry,
  type Version,
} from "../../../protocol/sync-files.ts";
import { listTrash, restoreStored } from "../../../replica/folder/stored-trash.ts";
import { GuardedFolder } from "../../../replica/mutagen/guarded-folder.ts";
import { disagreement } from "../../../replica/sync/decisions.ts";
import { QUIET_MS } from "../../../replica/sync/deletion-guard.ts";
import type { EngineOptions, SyncEngine } from "../engine.ts";
import { SshLink } from "../ssh/link.ts";
import { hubFolder, sandboxFolder } from "./remote-folder.ts";
import { Run, type RunOptions } from "./run.ts";
import { Safeguards } from "./safeguards.ts";
import type { ListedConflict } from "./session-state.ts";
import { backupStatus, NOTHING_KNOWN, sessionStatus } from "./status.ts";

const REPORT_MS = 200;
/** A run that lasted this long ends a series of failures. */
const SETTLED_MS = 10_000;
const CONNECT_MS = 5000;
/** A file that changes under Mutagen is a problem for one cycle. */
const PASSES = 3;

export class MutagenEngine implements SyncEngine {
  private readonly safeguards: RunOptions["safeguards"];
  private link?: SshLink;
  private run?: Run;
  private serving = Promise.resolve();
  private program?: MutagenProgram;
  private fault?: string;
  private autoheal: boolean;
  private retry = new AbortController();
  /** Folders that look like build output, and that a repository or a secret keeps. */
  private readonly precious = new Set<string>();
  private report?: NodeJS.Timeout;
  private lastSyncedAt?: number;
  private stagingSince = Date.now();

  constructor(private readonly options: EngineOptions) {
    const { stateFolder } = options;
    this.safeguards = { files: new Safeguards(stateFolder, "files"), backup: new Safeguards(stateFolder, "backup") };
    this.autoheal = options.autoheal;
    if (!options.paused) void this.resume();
  }

  status(): FileSyncStatus {
    const { link, run, fault, lastSyncedAt, safeguards } = this;
    if (!link) return { ...NOTHING_KNOWN, state: "paused", lastSyncedAt };
    const { connection } = link;
    const detail = connection.state === "open" ? fault : (connection.problem ?? "it is still dialling");
    if (detail) return { ...NOTHING_KNOWN, state: "disconnected", detail, lastSyncedAt };
    if (!run?.sessions.files || run.ended.aborted) return { ...NOTHING_KNOWN, state: "scanning", lastSyncedAt };
    const status = sessionStatus(run.sessions.files, safeguards.files.holds, this.stagingSince);
    return {
      ...status,
      state: status.state === "watching" && run.isUnsettled ? "syncing" : status.state,
      conflicts: status.conflicts.map((conflict) =>
        this.precious.has(conflict.path) ? { ...conflict, nature: "ignored-content" } : conflict,
      ),
      backup: backupStatus(run.sessions.backup, safeguards.backup.holds),
      lastSyncedAt,
    };
  }

  async flush(): Promise<void> {
    for (let pass = 1; ; pass++) {
      await (await this.settle()).flush("backup");
      const status = this.status();
      if (status.problems.length > 0 && pass < PASSES) continue;
      const why = disagreement(status);
      if (why) throw new Error(why);
      return;
    }
  }

  pause(): Promise<void> {
    this.link?.stop();
    this.link = undefined;
    this.run?.end();
    this.changed();
    return this.serving;
  }

  async resume(): Promise<void> {
    const { hub, log } = this.options;
    this.link ??= new SshLink({
      hub,
      compress: true,
      log,
      isIdle: () => this.status().state !== "syncing",
      onReady: (client, ended) => {
        this.fault = undefined;
        this.serving = this.serving.then(() => this.serve(client, ended));
      },
      onChange: () => this.changed(),
    });
  }

  setAutoheal(on: boolean): void {
    if (on && !this.autoheal) void this.run?.cycle();
    this.autoheal = on;
  }

  /** The workspace's deletions are confirmed here too: a sandbox has no command for that. */
  async confirm(): Promise<number> {
    // What is confirmed is what status has shown, so no cycle comes first while there is a hold.
    const run = this.run && this.safeguards.files.holds.length > 0 ? this.run : await this.settle();
    if (run.sessions.files?.phase === "emptied")
      throw new Error("Mutagen does not act on a folder that is wholly empty. Put any file in it, and confirm again.");
    const files = this.safeguards.files.confirm() + this.safeguards.backup.confirm();
    await (await this.settle()).flush("backup");
    return files;
  }

  async refill(): Promise<number> {
    const run = await this.settle();
    const files = this.status().holds.reduce((sum, hold) => sum + hold.files, 0);
    if (files === 0) return 0;
    this.safeguards.files.requestFreshStart();
    run.end();
    await this.settle();
    return files;
  }

  async versions(path: string): Promise<Record<Side, Version>> {
    const { local, remote } = (await this.conflictAt(path)).folders;
    return { local: await local.version(path), remote: await remote.version(path) };
  }

  /** Mutagen ends a conflict in favour of the side that is left. */
  async resolve(path: string, keep: Side): Promise<void> {
    const { conflict, folders } = await this.conflictAt(path);
    if (conflict[keep] === "untracked")
      throw new Error(
        `Sync does not carry ${conflict.untracked[0]}, so it cannot bring ${path} back. Move that away and the deletion applies, or rename ${path}.`,
      );
    await folders[otherSide(keep)].discard(path);
    await this.settle();
  }

  async history(path?: string): Promise<TrashEntry[]> {
    return (await listTrash(this.options.stateFolder, path)).map((entry) => ({ ...entry, side: "local" }));
  }

  async restore(request: RestoreRequest): Promise<TrashEntry[]> {
    const { folder: root, stateFolder } = this.options;
    return (await restoreStored({ root, stateFolder }, request)).map((entry) => ({ ...entry, side: "local" }));
  }

  /** Mutagen lists ten conflicts, so clearing those may bring more into view. */
  async clean(): Promise<string[]> {
    const freed: string[] = [];
    for (this.precious.clear(); ; ) {
      const more = await this.clearOutput(await this.settle());
      if (more.length === 0) return freed;
      freed.push(...more);
    }
  }

  stop(): Promise<void> {
    return this.pause();
  }

  private async serve(client: Client, ended: AbortSignal): Promise<void> {
    const { hub, folder, stateFolder, include, log } = this.options;
    const stop = (): void => {
      this.run?.end();
      this.retry.abort();
    };
    ended.addEventListener("abort", stop);
    for (let waited = 0; !ended.aborted && this.link; ) {
      const started = performance.now();
      this.retry = new AbortController();
      try {
        this.program ??= await findMutagen();
        const remote = hub.towline ? hubFolder(client) : sandboxFolder(client);
        const run = new Run({
          program: this.program,
          folders: { local: new GuardedFolder(folder, stateFolder), remote },
          stateFolder,
          include,
          safeguards: this.safeguards,
          onChange: () => this.changed(),
          afterCycle: (cycled) => this.afterCycle(cycled),
        });
        this.run = run;
        if (ended.aborted) run.end();
        await run.work();
        if (run.failure && !ended.aborted) throw run.failure;
      } catch (error) {
        if (messageOf(error) !== this.fault) log.warn(`Mutagen cannot sync: ${messageOf(error)}`);
        [this.fault, this.program] = [messageOf(error), undefined];
        this.changed();
        if (performance.now() - started > SETTLED_MS) waited = 0;
        const delay = redialDelay(waited) * 4;
        waited += delay * 4;
        await sleep(delay, this.retry.signal);
      }
    }
  }

  private async afterCycle(run: Run): Promise<boolean> {
    this.lastSyncedAt = Date.now();
    const conflicts = new Set(run.sessions.files?.conflicts.map(({ path }) => path));
    for (const path of this.precious) if (!conflicts.has(path)) this.precious.delete(path);
    return this.autoheal && (await this.clearOutput(run)).length > 0;
  }

  /** Mutagen then carries out the deletion, so the files beside the output are guarded and kept like any others. */
  private async clearOutput({ sessions, options }: Run): Promise<string[]> {
    const freed: string[] = [];
    for (const { path, local, nature, untracked } of sessions.files?.conflicts ?? []) {
      if (nature !== "derived-leftover" || this.precious.has(path)) continue;
      try {
        for (const output of untracked) await options.folders[local === "untracked" ? "local" : "remote"].clear(output);
        freed.push(path);
      } catch (error) {
        this.options.log.info(`${path} was not cleared: ${messageOf(error)}`);
        this.precious.add(path);
      }
    }
    return freed;
  }

  private async conflictAt(path: string): Promise<{ conflict: ListedConflict; folders: RunOptions["folders"] }> {
    const { sessions, options } = await this.settle();
    const conflict = sessions.files?.conflicts.find((listed) => listed.path === path);
    if (conflict) return { conflict, folders: options.folders };
    if (sessions.files?.unlistedConflicts)
      throw new Error(
        `${path} is not among the ten conflicts that Mutagen lists. Resolve those first; see: towline status`,
      );
    throw new Error(`${path} is not in conflict. List the conflicts with: towline status`);
  }

  /** Runs cycles until one leaves nothing to do. It throws while sync is paused, disconnected or at fault. */
  private async settle(): Promise<Run> {
    if (this.fault) this.retry.abort();
    this.fault = undefined;
    if (this.run?.sessions.files?.phase === "emptied") this.run.end();
    await pollFor(() => this.link?.connection.state !== "connecting" || this.link.connection.problem, CONNECT_MS);
    for (;;) {
      const { state, detail } = this.status();
      if (state === "paused") throw new Error("Sync is paused. Run: towline sync resume");
      if (state === "disconnected") throw new Error(`Sync is not running: ${detail}`);
      const { run } = this;
      await run?.cycle();
      if (run && !run.ended.aborted && !run.isUnsettled) return run;
      await sleep(run && !run.ended.aborted ? QUIET_MS : 20);
    }
  }

  private changed(): void {
    const session = this.run?.ended.aborted ? undefined : this.run?.sessions.files;
    if (session && session.phase !== "disconnected") this.fault = undefined;
    if (!session?.local.staging && !session?.remote.staging) this.stagingSince = Date.now();
    this.report ??= setTimeout(() => {
      this.report = undefined;
      this.options.onChange();
    }, REPORT_MS).unref();
  }
}
