import { realPath } from "../../../platform/paths.ts";
import { REPLICA_ROUTES } from "../../../protocol/replica.ts";
import type { FileSyncStatus, RestoreRequest, Side, TrashEntry, Version } from "../../../protocol/sync-files.ts";
import { isIgnored } from "../../../replica/entry.ts";
import { DEFAULT_IGNORES, WORKSPACE_STATE } from "../../../replica/ignores.ts";
import { SIDES } from "../../../replica/reconcile.ts";
import { childPath } from "../../../replica/relative-path.ts";
import { refuseFailures, selectForRestore } from "../../../replica/restore.ts";
import { clean, confirm, conflictAt, describeHold, refill, resolve } from "../../../replica/sync/decisions.ts";
import type { Session } from "../../../replica/sync/session.ts";
import type { CreateEngine, EngineOptions, SyncEngine } from "../engine.ts";
import { createBackup } from "./backup.ts";
import { LinkedFolder } from "./linked-folder.ts";
import { onSide } from "./stored.ts";

export const createNativeEngine: CreateEngine = (options) => new NativeEngine(options);

class NativeEngine implements SyncEngine {
  private readonly root: string;
  private readonly files: LinkedFolder;
  private backup?: LinkedFolder;
  private paused: boolean;
  private switching: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: EngineOptions) {
    const { folder, stateFolder, include, autoheal } = options;
    this.root = realPath(folder);
    this.paused = options.paused;
    this.files = new LinkedFolder(options, REPLICA_ROUTES.workspace, {
      root: this.root,
      stateFolder,
      ignore: DEFAULT_IGNORES,
      include,
      ignoreFiles: true,
      autoheal,
      onChange: () => {
        this.followStateFolder();
        options.onChange();
      },
    });
    if (!this.paused) this.files.start();
  }

  status(): FileSyncStatus {
    const status = this.files.status();
    if (this.paused) return { ...status, state: "paused", detail: undefined };
    const copy = this.backup?.status();
    if (!copy) return status;
    const inState = (path: string): string => (path === "" ? WORKSPACE_STATE : childPath(WORKSPACE_STATE, path));
    const blocked = copy.conflicts.map(({ path }) => ({ side: "local" as const, path, message: BACKUP_BLOCKED }));
    const problems = [...copy.problems, ...blocked].map((problem) => ({ ...problem, path: inState(problem.path) }));
    const holds = copy.holds.map((hold) => ({ ...hold, examples: hold.examples.map(inState) }));
    const backup =
      problems.length + holds.length > 0 ? "incomplete" : copy.state === "watching" ? "current" : "copying";
    return { ...status, backup, problems: [...status.problems, ...problems], holds: [...status.holds, ...holds] };
  }

  async flush(): Promise<void> {
    await this.session();
    await this.files.sync.flush();
    this.followStateFolder();
    await this.switching;
    await (await this.backup?.connected())?.flush();
  }

  async pause(): Promise<void> {
    await this.stop();
    this.options.onChange();
  }

  async resume(): Promise<void> {
    this.paused = false;
    await this.switching;
    if (!this.paused) this.files.start();
    this.options.onChange();
  }

  setAutoheal(on: boolean): void {
    if (this.files.sync.autoheal === on) return;
    this.files.sync.autoheal = on;
    if (on) this.clean().catch(() => {});
  }

  async confirm(): Promise<number> {
    const files = await this.sum((session) => confirm(session, "local"));
    const other = this.status().holds.find(({ side }) => side === "remote");
    if (files === 0 && other)
      throw new Error(`Only the side that would lose files can confirm. ${describeHold(other)}`);
    return files;
  }

  refill(): Promise<number> {
    return this.sum(refill);
  }

  async versions(path: string): Promise<Record<Side, Version>> {
    const session = await this.scanned();
    conflictAt(session, path);
    return { local: await session.parts.local.version(path), remote: await session.parts.remote.version(path) };
  }

  async resolve(path: string, keep: Side): Promise<void> {
    await resolve(await this.scanned(), path, keep);
  }

  async history(path = ""): Promise<TrashEntry[]> {
    const lists = SIDES.map(async (side) => onSide(side, (await this.files.sync[side]?.history(path)) ?? []));
    return (await Promise.all(lists)).flat().sort((one, other) => other.at - one.at);
  }

  async restore(request: RestoreRequest): Promise<TrashEntry[]> {
    const { entries, onlyMissing } = selectForRestore(await this.history(request.path), request);
    const results = await Promise.all(
      SIDES.map(async (side) => {
        const ids = entries.filter((entry) => entry.side === side).map(({ id }) => id);
        if (ids.length === 0) return { restored: [], failures: [] };
        const endpoint = this.files.sync[side];
        if (!endpoint) throw new Error("The connection to the hub was lost. Try again.");
        const { restored, failures } = await endpoint.restore(ids, onlyMissing);
        return { restored: onSide(side, restored), failures };
      }),
    );
    const restored = results.flatMap((result) => result.restored);
    refuseFailures({ restored, failures: results.flatMap(({ failures }) => failures) });
    // What keeps the sides apart elsewhere is no failure of the restore.
    if (this.files.sync.remote) await this.files.sync.flush().catch(() => {});
    return restored;
  }

  async clean(): Promise<string[]> {
    return clean(await this.scanned());
  }

  async stop(): Promise<void> {
    this.paused = true;
    this.switching = Promise.all([this.switching, this.files.stop(), this.backup?.stop()]);
    this.backup = undefined;
    await this.switching;
  }

  private async session(): Promise<Session> {
    if (this.paused) throw new Error("Sync is paused. Run: towline sync resume");
    return (await this.files.connected()).running();
  }

  /** The session, with all that has been saved so far taken into account. */
  private async scanned(): Promise<Session> {
    await this.session();
    return this.files.sync.catchUp();
  }

  private async sum(decide: (session: Session) => Promise<number>): Promise<number> {
    const files = await decide(await this.scanned());
    return this.backup?.status().holds.length ? files + (await decide(await this.backup.sync.running())) : files;
  }

  /** The backup runs while the workspace has a state folder that the two-way sync leaves alone. */
  private followStateFolder(): void {
    if (this.paused || !this.files.sync.isRunning) return;
    const wanted = isIgnored(this.files.sync.remote?.tree.get(WORKSPACE_STATE));
    if (wanted === (this.backup !== undefined)) return;
    this.switching = Promise.all([this.switching, this.backup?.stop()]);
    const backup = wanted ? createBackup(this.options, this.root) : undefined;
    this.backup = backup;
    void this.switching.then(() => this.backup === backup && backup?.start());
  }
}

const BACKUP_BLOCKED = "A folder that was changed here is in the way of the backup. Move it away.";
