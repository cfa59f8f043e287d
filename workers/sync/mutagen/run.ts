// One spell of Mutagen's work, from a connection's start to anything that needs a new one. The daemon starts in 10 ms
// and goes on with its sessions at once, so a restart is how it is resumed, paused and given new ignores.
import { once } from "node:events";
import { type MutagenProgram, mutagenAgent } from "../../../link/mutagen-program.ts";
import { coalesce } from "../../../platform/coalesce.ts";
import { pollFor, sleep, tunable } from "../../../platform/time.ts";
import type { Rules } from "../../../protocol/replica.ts";
import type { Side } from "../../../protocol/sync-files.ts";
import { readIgnoreFile } from "../../../replica/ignores.ts";
import { type WatchEvents, watchChanges } from "../../../replica/mutagen/change-watch.ts";
import type { GuardedFolder } from "../../../replica/mutagen/guarded-folder.ts";
import { SIDES } from "../../../replica/reconcile.ts";
import { QUIET_MS } from "../../../replica/sync/deletion-guard.ts";
import { Daemon, dataFolderIn, forgetSessions } from "./daemon.ts";
import { Endpoints, type EndpointsOptions, type SessionName } from "./endpoints.ts";
import { mutagenPatterns, rulesOf } from "./ignores.ts";
import type { RemoteFolder } from "./remote-folder.ts";
import type { Safeguards } from "./safeguards.ts";
import type { SessionState } from "./session-state.ts";

const AUDIT_MS = tunable("TOWLINE_SYNC_AUDIT_MS", 30 * 60_000);
const DESCRIBE_MS = 60_000;
const LIST_MS = 100;
const HALT_MS = 3000;

/** The relays set each endpoint's root and options, so nothing in a session can drift from what this release wants. */
const SESSIONS: Record<SessionName, string[]> = {
  files: ["--sync-mode=two-way-safe", "files-local:/", "files-remote:/"],
  backup: ["--sync-mode=one-way-replica", "backup-remote:/", "backup-local:/"],
};

export interface RunOptions {
  program: MutagenProgram;
  folders: { local: GuardedFolder; remote: RemoteFolder };
  stateFolder: string;
  include: string[];
  safeguards: Record<SessionName, Safeguards>;
  onChange(): void;
  /** Called after each cycle of the files. Says whether it changed something that needs another. */
  afterCycle(run: Run): Promise<boolean>;
}

export class Run {
  sessions: Partial<Record<string, SessionState>> = {};
  /** Whether the last cycle left work for another. */
  isUnsettled = true;
  /** Why it ended, unless that was meant. */
  failure?: unknown;
  private readonly ending = new AbortController();
  readonly ended = this.ending.signal;
  private readonly whenEnded = once(this.ended, "abort");
  private readonly cleanups: (() => unknown)[] = [];
  private readonly serving = new Set<Promise<unknown>>();
  private readonly daemon: Daemon;
  private readonly endpoints: Partial<Record<SessionName, Endpoints>> = {};
  private ignoreFile = "";
  private isHalted = false;
  private isStarted = false;
  private isDirty = false;

  constructor(readonly options: RunOptions) {
    this.daemon = new Daemon(options.program.cli, options.stateFolder);
  }

  /** Returns once it has ended and left nothing running. */
  async work(): Promise<void> {
    await this.start().catch((error: unknown) => this.end(error));
    await this.whenEnded;
    await this.daemon.stop();
    for (const cleanup of this.cleanups) cleanup();
    await Promise.allSettled(this.serving);
  }

  end(failure?: unknown): void {
    if (this.ended.aborted) return;
    this.failure = failure;
    this.ending.abort();
  }

  /** Returns after a cycle that scanned both sides of the files after the call, or once there can be none. */
  cycle(): Promise<void> {
    for (const side of SIDES) this.endpoints.files?.touched.add(side);
    return this.nextCycle();
  }

  private readonly nextCycle = coalesce(async () => {
    await this.rest("files");
    if (this.ignoresChanged()) return this.end();
    await this.flush("files");
    await this.review();
  });

  async flush(session: SessionName): Promise<void> {
    if (!this.endpoints[session] || this.isHalted || this.ended.aborted) return;
    const isUp = (): boolean =>
      this.ended.aborted || (this.sessions[session]?.phase ?? "disconnected") !== "disconnected";
    if (session === "backup") await pollFor(isUp, HALT_MS);
    await this.daemon.flush(session).then(
      () => this.rest(session),
      // A session that has lost an end has halted, or this run is about to end.
      () => (session === "files" ? this.rest(session) : undefined),
    );
    await this.list().catch(() => {});
  }

  private async start(): Promise<void> {
    const { program, folders, stateFolder, include, safeguards } = this.options;
    safeguards.files.startAfresh(() => {
      forgetSessions(stateFolder);
      safeguards.backup.requestFreshStart();
    });
    safeguards.backup.startAfresh(() => {});
    for (const side of SIDES) safeguards.files.noteIdentity(side, await folders[side].identity());
    const [local, remote] = await Promise.all([folders.local.describe(), folders.remote.describe()]);
    this.ignoreFile = local.ignoreFile.join("\n");
    const rules = rulesOf([remote.ignoreFile, local.ignoreFile], include);
    await folders.remote.prepare(program);
    const agent = { executable: await mutagenAgent(program), dataFolder: dataFolderIn(stateFolder) };
    await this.serve("files", { agent, ignores: mutagenPatterns(rules), watched: await this.watch(rules) });
    if (remote.hasState) await this.serve("backup", { agent, ignores: [], watched: { local: true, remote: false } });
    else this.every(DESCRIBE_MS, async () => (await folders.remote.describe()).hasState && this.end());
    if (this.ended.aborted) return;
    await this.daemon.start((error) => this.end(error));
    await Promise.race([this.converge(), this.whenEnded]);
    this.isStarted = true;
    this.every(AUDIT_MS, () => this.cycle());
    this.follow().catch((error: unknown) => this.end(error));
  }

  /** Elsewhere than on Linux, Mutagen watches well by itself. */
  private async watch(rules: Rules): Promise<Record<Side, boolean>> {
    const { folders } = this.options;
    const events = (side: Side): WatchEvents => ({ changed: () => this.changed(side), failed: () => this.end() });
    const local =
      process.platform === "linux" ? await watchChanges(folders.local.root, rules, events("local")) : undefined;
    this.cleanups.push(() => local?.close());
    const remote = await folders.remote.watch(rules, events("remote"));
    this.cleanups.push(remote.close);
    return { local: local?.isComplete ?? false, remote: remote.isComplete };
  }

  private async serve(
    session: SessionName,
    parts: Pick<EndpointsOptions, "agent" | "ignores" | "watched">,
  ): Promise<void> {
    const { folders, safeguards } = this.options;
    const countFiles = async (side: Side): Promise<number> =>
      (await this.list())[session]?.[session === "backup" ? "remote" : side].files ?? 0;
    const checkIgnores = (): void => {
      if (this.ignoresChanged()) this.end();
      this.ended.throwIfAborted();
    };
    const endpoints = new Endpoints({ ...parts, session, folders, safeguards, countFiles, checkIgnores });
    this.endpoints[session] = endpoints;
    endpoints.events.on("rest", () => void this.review());
    for (const side of SIDES) {
      await this.daemon.serve(`${session}-${side}`, (socket) => {
        this.cleanups.push(() => socket.destroy());
        const served = endpoints.serve(side, socket).catch((error: unknown) => error);
        this.serving.add(served);
        void served.then((error) => {
          this.serving.delete(served);
          if (session === "files") return this.lost(error);
        });
      });
    }
  }

  /** Leaves exactly one session of each wanted name. */
  private async converge(): Promise<void> {
    const { sessions } = await this.daemon.list();
    const kept = Object.keys(this.endpoints).map((name) => sessions.find((session) => session.name === name) ?? name);
    for (const session of sessions)
      if (!kept.includes(session)) await this.daemon.command("sync", "terminate", session.id);
    for (const name of kept.filter((session) => typeof session === "string")) {
      const common = ["--no-global-configuration", "--compression=none", `--name=${name}`];
      await this.daemon.command("sync", "create", ...common, ...SESSIONS[name as SessionName]);
    }
  }

  private async follow(): Promise<void> {
    for (let index = 0; !this.ended.aborted; await sleep(LIST_MS, this.ended)) {
      ({ index } = await this.daemon.list(index));
      await this.list();
    }
  }

  private async list(): Promise<Run["sessions"]> {
    await pollFor(() => this.isStarted || this.ended.aborted, Number.POSITIVE_INFINITY);
    const { sessions } = await this.daemon.list();
    this.sessions = Object.fromEntries(sessions.map((session) => [session.name, session]));
    this.options.onChange();
    return this.sessions;
  }

  /** Mutagen closes its ends when it halts for an emptied folder. It is tried again after a change, or a minute. */
  private async lost(error: unknown): Promise<void> {
    if (!this.isStarted && error) return this.end(error);
    const isDown = async (): Promise<boolean> =>
      ["emptied", "rootless", "disconnected"].includes((await this.list()).files?.phase ?? "");
    // A daemon that does not answer has died, and its exit says how.
    await pollFor(isDown, HALT_MS).catch(() => sleep(HALT_MS, this.ended));
    const { phase, lastError } = this.sessions.files ?? {};
    if (phase !== "emptied") return this.end(error ?? new Error(lastError || "Mutagen lost one of its folders"));
    [this.isHalted, this.isUnsettled] = [true, false];
    this.every(DESCRIBE_MS, async () => this.end());
    for (const endpoints of Object.values(this.endpoints)) endpoints.events.emit("rest");
  }

  /** Each cycle scans a whole side, so a tree that never falls quiet is left alone for a third of the time. */
  private changed(...sides: Side[]): void {
    for (const side of sides) this.endpoints.files?.touched.add(side);
    if (this.isHalted) this.end();
    if (this.isDirty) return;
    this.isDirty = true;
    void this.catchUp();
  }

  private readonly catchUp = coalesce(async () => {
    this.isDirty = false;
    const started = performance.now();
    await this.nextCycle();
    if (this.isDirty) await sleep(Math.min(1000, (performance.now() - started) / 2), this.ended);
  });

  private readonly review = coalesce(async () => {
    const { safeguards, afterCycle } = this.options;
    if (this.isHalted || this.ended.aborted) return;
    try {
      await this.list();
      if (safeguards.files.wantsFreshStart) safeguards.files.requestFreshStart();
      if (safeguards.files.wantsFreshStart || this.ignoresChanged()) return this.end();
      this.isUnsettled =
        (await afterCycle(this)) || safeguards.files.isWaiting || Boolean(this.endpoints.files?.isBehind);
      if (this.isUnsettled) setTimeout(() => this.changed(...SIDES), QUIET_MS).unref();
      if (safeguards.backup.isWaiting) setTimeout(() => this.flush("backup"), QUIET_MS).unref();
    } catch (error) {
      this.end(error);
    }
  });

  private async rest(session: SessionName): Promise<void> {
    const { ended: signal } = this;
    await pollFor(() => this.isStarted || signal.aborted, Number.POSITIVE_INFINITY);
    const endpoints = this.endpoints[session];
    if (endpoints && !endpoints.isResting && !this.isHalted)
      await once(endpoints.events, "rest", { signal }).catch(() => {});
  }

  /** An ignore file that cannot be read counts as changed, and the next start says what is wrong with it. */
  private ignoresChanged(): boolean {
    try {
      return readIgnoreFile(this.options.folders.local.root).join("\n") !== this.ignoreFile;
    } catch {
      return true;
    }
  }

  private every(ms: number, work: () => Promise<unknown>): void {
    const timer = setInterval(() => work().catch(() => {}), ms).unref();
    this.cleanups.push(() => clearInterval(timer));
  }
}
