import { EventEmitter, once } from "node:events";
import type { WebSocket } from "ws";
import { messageOf } from "../../platform/errors.ts";
import { sleep } from "../../platform/time.ts";
import type { Description, Rules } from "../../protocol/replica.ts";
import type { FileProblem, FileSyncStatus, Side } from "../../protocol/sync-files.ts";
import { Replica, type ReplicaOptions } from "../folder/replica.ts";
import { STALE } from "../operation.ts";
import { liftingLine } from "../own-ignores.ts";
import { SIDES } from "../reconcile.ts";
import { ChannelClosed } from "../wire/channel.ts";
import { RemoteReplica } from "../wire/remote.ts";
import { Agreed } from "./agreed.ts";
import { confirm, disagreement } from "./decisions.ts";
import { DeletionGuard, QUIET_MS } from "./deletion-guard.ts";
import { checkIdentities } from "./identity.ts";
import { Session } from "./session.ts";

const MAX_REOPENINGS = 8;
const REPORT_MS = 200;
const REOPEN_MS = 1000;
const LONGEST_REOPEN_MS = 30_000;

export interface FolderSyncOptions extends ReplicaOptions {
  /** Patterns to leave alone, in gitignore syntax. */
  ignore: string[];
  include?: string[];
  /** Whether each side's `.towlineignore` adds to them. */
  ignoreFiles: boolean;
  /** Makes the sync one-way, from this side. What only the other side ever had is left alone. */
  source?: Side;
  autoheal?: boolean;
  /** Called a few times a second at most. */
  onChange?(): void;
}

/** The fault of one side's folder as a whole. */
class FolderFault extends Error {
  constructor(
    readonly side: Side,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Syncs a folder on this computer with the one that a `ReplicaServer` serves on the other end of any WebSocket.
 * For a single copy: `attach`, `flush`, `stop`.
 */
export class FolderSync {
  readonly local: Replica;
  remote?: RemoteReplica;
  autoheal: boolean;
  private readonly agreed: Agreed;
  private readonly guards: Record<Side, DeletionGuard>;
  private readonly steps = new EventEmitter().setMaxListeners(0);
  private loaded?: Promise<void>;
  private serving = Promise.resolve();
  private session?: Session;
  private fault?: FileProblem;
  private retry = new AbortController();
  private ending = "not connected";
  private lastSyncedAt?: number;
  private reportTimer?: NodeJS.Timeout;
  private toldHolds = "";
  private lastIgnores: string[] = [];

  constructor(private readonly options: FolderSyncOptions) {
    this.local = new Replica({ ...options, ownsIgnores: options.ignoreFiles });
    this.autoheal = options.autoheal ?? true;
    this.agreed = new Agreed(options.stateFolder);
    this.guards = { local: new DeletionGuard("local", this.agreed), remote: new DeletionGuard("remote", this.agreed) };
    this.local.events.on("lost", () => this.session?.stop()).on("notice", () => this.changed());
  }

  /** Syncs over this socket until it closes or another takes its place. */
  attach(socket: WebSocket, { compress }: { compress: boolean }): void {
    this.remote?.channel.close("another connection took its place");
    const remote = new RemoteReplica(socket, {
      compress,
      guess: () => this.agreed.tree,
      confirm: async () => confirm(await this.running(), "remote"),
    });
    this.remote = remote;
    this.fault = undefined;
    remote.events.on("lost", () => this.session?.stop()).on("notice", () => this.changed());
    void remote.channel.closed.then((end) => {
      if (this.remote === remote) [this.remote, this.ending] = [undefined, end.message];
      if (this.session?.parts.remote === remote) this.session.stop();
      this.retry.abort();
      this.step();
    });
    this.serving = this.serving.then(() => this.serve(remote));
    this.step();
  }

  get isRunning(): boolean {
    return this.session !== undefined;
  }

  private get state(): FileSyncStatus["state"] {
    if (!this.remote) return "disconnected";
    if (this.fault) return "watching";
    return !this.session ? "scanning" : this.session.isWorking ? "syncing" : "watching";
  }

  status(): FileSyncStatus {
    const notices = SIDES.flatMap((side) => {
      const message = this[side]?.notice;
      return message ? [{ side, path: "", message }] : [];
    });
    const status = this.findings();
    return {
      ...status,
      detail: this.remote ? undefined : this.ending,
      problems: [...status.problems, ...notices],
    };
  }

  /** Returns when both sides agree on all that either held at the call, or throws saying why they do not. */
  async flush(): Promise<void> {
    for (let pass = 1; ; pass++) {
      const session = await this.catchUp();
      const status = this.findings();
      status.problems = status.problems.concat(session.unread.list());
      const passing = status.problems.some(({ message }) => message === STALE);
      if (passing && pass < 4) {
        await sleep(25 * pass);
        continue;
      }
      const why = disagreement(status);
      if (why) throw new Error(why);
      return;
    }
  }

  /** Scans both sides and does what can be done. */
  async catchUp(): Promise<Session> {
    for (let reopened = 0; reopened < MAX_REOPENINGS; reopened++) {
      const session = await this.running();
      const scans = SIDES.map((side) => session.parts[side].rescan());
      await Promise.all(scans).catch((error: unknown) => session.stop(error));
      await session.drain();
      if (!session.isStopped) return session;
    }
    throw new Error(`Sync keeps starting over (${this.ending}). To see why, run: towline logs sync`);
  }

  /** The session, once both folders have been scanned. It throws when there is no connection, or a folder is at fault. */
  async running(): Promise<Session> {
    if (this.fault) {
      this.fault = undefined;
      this.retry.abort();
    }
    for (;;) {
      if (!this.remote) throw new Error(`Sync is not connected: ${this.ending}.`);
      if (this.session && !this.session.isStopped) return this.session;
      await once(this.steps, "step");
      const fault = this.fault as FileProblem | undefined;
      if (fault) throw new Error(`The ${fault.side} folder cannot be synced: ${fault.message}`);
    }
  }

  /** Drops the connection and stops watching. `attach` starts it again. */
  async stop(): Promise<void> {
    const { remote } = this;
    remote?.channel.close("sync was stopped");
    await Promise.all([remote?.channel.closed, this.local.close()]);
    await this.serving;
    await this.local.close();
    await this.agreed.compact();
  }

  private findings(): FileSyncStatus {
    const { session, fault } = this;
    return {
      state: this.state,
      files: this.agreed.tree.files,
      lastSyncedAt: this.lastSyncedAt,
      progress: session?.meter?.read(),
      conflicts: session?.conflicts.list() ?? [],
      problems: [
        ...(fault ? [fault] : []),
        ...(session ? [...session.problems.list(), ...session.failures.list()] : []),
      ],
      holds: SIDES.flatMap((side) => this.guards[side].hold ?? []),
    };
  }

  private async serve(remote: RemoteReplica): Promise<void> {
    this.toldHolds = "";
    while (this.remote === remote) {
      const started = performance.now();
      try {
        const session = await this.open(remote);
        [this.session, this.fault] = [session, undefined];
        this.step();
        const error = await session.ended;
        // A folder that was lost in mid-transfer is found to be so when it is opened again.
        if (!error || error instanceof ChannelClosed) continue;
        this.ending = messageOf(error);
        await sleep(REOPEN_MS / 4);
      } catch (error) {
        if (this.remote !== remote || error instanceof ChannelClosed) break;
        this.fault = { side: error instanceof FolderFault ? error.side : "local", path: "", message: messageOf(error) };
        this.retry = new AbortController();
        this.step();
        await sleep(Math.min(LONGEST_REOPEN_MS, REOPEN_MS + 10 * (performance.now() - started)), this.retry.signal);
      } finally {
        this.session = undefined;
      }
    }
    this.step();
  }

  private async open(remote: RemoteReplica): Promise<Session> {
    const { agreed, guards, local } = this;
    this.loaded ??= agreed.load().catch((error: unknown) => {
      this.loaded = undefined;
      throw error;
    });
    await this.loaded;
    const describe = async (): Promise<Record<Side, Description>> => {
      const [here, there] = await Promise.all([describeSide("local", local), describeSide("remote", remote)]);
      return { local: here, remote: there };
    };
    const outline = (described: Record<Side, Description>): string =>
      JSON.stringify([this.rulesFor(described), described.local.identity, described.remote.identity]);
    for (let described = await describe(); ; ) {
      const rules = this.rulesFor(described);
      const opening = SIDES.map((side) => onSide(side, (side === "local" ? local : remote).open(rules)));
      await Promise.allSettled(opening);
      await Promise.all(opening);
      // An ignore file that is being saved is empty or absent for a moment, which must lift nothing.
      if (liftingLine(this.lastIgnores, rules.ignore.flat())) await sleep(QUIET_MS);
      const [opened, again] = [outline(described), await describe()];
      described = again;
      if (outline(again) !== opened) continue;
      if (this.remote !== remote || !local.isOpen) throw new FolderFault("local", "It was lost while being scanned.");
      this.lastIgnores = rules.ignore.flat();
      const trees = { local: local.tree, remote: remote.tree };
      checkIdentities(agreed, described, trees);
      agreed.recover(trees);
      return new Session({
        local,
        remote,
        agreed,
        guards,
        source: this.options.source,
        modeless: { local: described.local.modeless, remote: described.remote.modeless },
        autoheal: () => this.autoheal,
        rulesStand: async () => outline(await describe()) === opened,
        onChange: () => this.changed(),
      });
    }
  }

  /** Both sides' ignore files count, so that what either names never starts to travel. */
  private rulesFor(described: Record<Side, Description>): Rules {
    const { ignore, include = [], ignoreFiles } = this.options;
    const lists = ignoreFiles ? SIDES.map((side) => described[side].ignoreFile).filter(({ length }) => length > 0) : [];
    const distinct = new Map(lists.map((list) => [list.join("\n"), list]));
    return { ignore: [ignore, ...distinct.values()], include };
  }

  private step(): void {
    this.steps.emit("step");
    this.changed();
  }

  private changed(): void {
    if (this.session && !this.session.isWorking) this.lastSyncedAt = Date.now();
    const holds = SIDES.flatMap((side) => this.guards[side].hold ?? []);
    if (this.session && JSON.stringify(holds) !== this.toldHolds) {
      this.toldHolds = JSON.stringify(holds);
      void this.remote?.channel.notify("holds", { holds });
    }
    this.reportTimer ??= setTimeout(() => {
      this.reportTimer = undefined;
      this.options.onChange?.();
    }, REPORT_MS).unref();
  }
}

function onSide<T>(side: Side, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw error instanceof ChannelClosed ? error : new FolderFault(side, messageOf(error));
  });
}

async function describeSide(side: Side, endpoint: Replica | RemoteReplica): Promise<Description> {
  const description = await onSide(side, endpoint.describe());
  if (description.problem) throw new FolderFault(side, description.problem);
  return description;
}
