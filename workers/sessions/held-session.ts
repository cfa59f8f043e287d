import { rmSync } from "node:fs";
import { socketPath } from "../../ipc/address.ts";
import { listeningPid, pidfilePath } from "../../ipc/pidfile.ts";
import type { LocalSession } from "../../ipc/sessions.ts";
import type { Log } from "../../platform/log.ts";
import { endProcess } from "../../platform/processes.ts";
import { pollFor, sleep, tunable } from "../../platform/time.ts";
import type { Ending } from "../../protocol/api/sessions.ts";
import type { Fence } from "../../protocol/fleet.ts";
import { audit } from "../../state/audit.ts";
import { recordEnding, type SessionRecord, storedSession } from "../../state/sessions.ts";
import { endDescendants, STOP_GRACE_MS } from "./descendants.ts";
import { HolderClient } from "./holder-client.ts";
import { holderName, type Launch } from "./holder-protocol.ts";

const LAUNCH_MS = 30_000;
const FIRST_STATUS_MS = 2000;
/** A shutdown may end a holder before this worker. Its loss counts only when the worker outlives it by this long. */
const SHUTDOWN_MS = tunable("TOWLINE_SESSION_LOST_MS", 3000);
/** How long the last screen of a session that ended by itself can still be looked at. It is only ever in memory. */
const LINGER_MS = tunable("TOWLINE_SESSION_LINGER_MS", 10 * 60_000);

/** One session as the worker knows it: its record, and its holder when it has one. */
export class HeldSession {
  holder?: HolderClient;
  fence?: Fence;
  /** Until a holder has run the program, the worker is at work starting it. */
  private launched = false;
  private recorded?: Promise<void>;
  private lingering?: NodeJS.Timeout;

  constructor(
    public record: SessionRecord,
    private readonly log: Log,
    private readonly changed: () => void,
  ) {}

  get view(): LocalSession {
    const stored = { ...storedSession(this.record), fence: this.fence };
    const status = this.holder?.status;
    if (stored.ending || stored.moving || status?.state === "ended") return stored;
    if (!status || status.state === "waiting") return this.launched ? stored : { ...stored, state: "working" };
    const { state, pid, title, notice, agent, viewers } = status;
    return { ...stored, state, pid, title, notice, agent, viewers };
  }

  /** Whether a viewer would be shown a screen. */
  get hasScreen(): boolean {
    return this.holder?.status !== undefined && this.holder.status.state !== "waiting";
  }

  /** Takes up the holder that an earlier worker left. False when the session has no program. */
  async adopt(): Promise<boolean> {
    const holder = await HolderClient.adopt(this.record.id, () => this.onStatus());
    if (!holder) return false;
    this.follow(holder);
    await pollFor(() => holder.status ?? !holder.isOpen, FIRST_STATUS_MS, 2);
    // An earlier worker died in the middle of stopping it.
    if ((this.record.ending || this.record.moving) && !holder.status?.ending) void this.release();
    const runs = holder.isOpen && holder.status?.state !== "waiting";
    this.launched ||= runs;
    return runs;
  }

  async launch(launch: Launch): Promise<void> {
    const holder = this.holder ?? this.follow(await HolderClient.spawn(this.record.id, () => this.onStatus()));
    if (this.record.ending || this.record.moving) return this.release();
    holder.request({ op: "launch", ...launch });
    await pollFor(() => this.hasScreen || !holder.isOpen, LAUNCH_MS, 2);
    if (!this.hasScreen && !this.record.ending)
      throw new Error("The session's program did not start. On that machine, see why with: towline logs sessions");
  }

  /** The ending is noted first, so that a crash halfway never brings the session back. */
  async stop(reason: string): Promise<void> {
    await this.end({ at: Date.now(), reason });
    await this.release();
  }

  /** Ends the holder and whatever the session still runs, by force when the holder does not see to it. */
  async release(): Promise<void> {
    const { holder, record } = this;
    clearTimeout(this.lingering);
    holder?.request({ op: "stop", reason: record.ending?.reason ?? (record.moving ? undefined : "stopped") });
    const name = holderName(record.id);
    const pid = await listeningPid(name);
    if (holder) await pollFor(() => !holder.isOpen, STOP_GRACE_MS + 3000, 5);
    if (pid !== undefined) await endProcess(pid, holder?.isOpen ? 0 : STOP_GRACE_MS);
    if (!holder?.status?.ending) await endDescendants(record.id);
    if (process.platform !== "win32") rmSync(socketPath(name), { force: true });
    rmSync(pidfilePath(name), { force: true });
  }

  private follow(holder: HolderClient): HolderClient {
    this.holder = holder;
    void holder.closed.then(async () => {
      this.holder = undefined;
      this.changed();
      if (!this.record.ending) await sleep(SHUTDOWN_MS);
      if (this.record.ending || this.record.moving || this.holder || (await this.adopt())) return;
      await this.endedByItself({ at: Date.now(), reason: "its holder process was killed" });
      await this.release();
    });
    return holder;
  }

  private onStatus(): void {
    const ending = this.holder?.status?.ending;
    this.launched ||= this.hasScreen;
    if (ending) {
      void this.endedByItself(ending);
      this.lingering ??= setTimeout(
        () => this.holder && this.release(),
        this.record.acp ? 0 : Math.max(0, ending.at + LINGER_MS - Date.now()),
      );
    }
    this.changed();
  }

  private async endedByItself(ending: Ending): Promise<void> {
    if (this.record.ending) return;
    await this.end(ending);
    audit({ link: this.record.link, tool: "session.end", ok: true, detail: `${this.record.id} ${ending.reason}` });
  }

  /** A state file that cannot be written must not keep a session from being stopped. */
  private end(ending: Ending): Promise<void> {
    this.record = { ...this.record, ending: this.record.ending ?? ending };
    this.recorded ??= recordEnding([this.record.id], ending)
      .catch((error: unknown) => this.log.error({ err: error }, "could not note that a session has ended"))
      .then(this.changed);
    return this.recorded;
  }
}
