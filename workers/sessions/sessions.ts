import { randomBytes, randomUUID } from "node:crypto";
import { accessSync, constants, rmSync, statSync } from "node:fs";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Environment } from "../../platform/login-environment.ts";
import { pollFor } from "../../platform/time.ts";
import { KEPT_ENDED } from "../../protocol/session-host-contract.ts";
import { audit } from "../../state/audit.ts";
import { deviceState } from "../../state/device.ts";
import { Permissions, Refusal } from "../../state/permissions.ts";
import { sessionPath } from "../../state/session-files.ts";
import { allowedDir } from "../../state/session-places.ts";
import { type SessionRecord, type SessionsState, sessionsState } from "../../state/sessions.ts";
import { endDescendants, MARK_VARIABLE, markOf, SESSION_VARIABLE } from "./descendants.ts";
import { Fences } from "./fence/fences.ts";
import { HeldSession } from "./held-session.ts";
import type { Launch } from "./holder-protocol.ts";
import type { KindCatalogue } from "./kind-catalogue.ts";
import { commandsOf } from "./kinds.ts";
import { projectEnvironment } from "./projects/seeding.ts";

export type Wanted = Pick<
  SessionRecord,
  "link" | "kind" | "dir" | "name" | "startedBy" | "cols" | "rows" | "mode" | "model" | "caps" | "worktree" | "project"
> & {
  /** Present when only an ACP kind will do. */
  acp?: true;
  /** The project's seeding prompt, which is not stored. */
  seed?: string;
};

/** The most ended sessions whose holders stay for the sake of their last screen. */
const KEPT_SCREENS = 8;
/** These describe the terminal or the agent in which Towline happened to be started. */
const STALE_VARIABLES =
  /^(TMUX(_PANE)?|STY|WINDOW(ID)?|TERMCAP|COLUMNS|LINES|TERM_PROGRAM.*|VTE_VERSION|KITTY_.*|SSH_TTY|GPG_TTY|CLAUDECODE|TOWLINE_(RESTORED|CONTEXT|SEED))$/;

/** Every session of this machine, whichever link asked for it. */
export class Sessions {
  readonly fences: Fences;
  private readonly held = new Map<string, HeldSession>();

  constructor(
    private readonly kinds: KindCatalogue,
    private readonly log: Log,
    private readonly onChange: () => void,
  ) {
    this.fences = new Fences(this, log, onChange);
  }

  all(): HeldSession[] {
    return [...this.held.values()];
  }

  running(): HeldSession[] {
    return this.all().filter(({ record }) => !record.ending);
  }

  get(id: string): HeldSession | undefined {
    return this.held.get(id);
  }

  /** Takes up the sessions in the state file that this worker does not know. Restoring goes on in the background. */
  async takeUp(): Promise<void> {
    const { sessions, ended } = sessionsState.read().state;
    const unknown = [...ended, ...sessions].filter(({ id }) => !this.held.has(id)).map((record) => this.hold(record));
    await Promise.all(
      unknown.map(async (session) => {
        if (!(await session.adopt()) && !session.record.ending && !session.record.moving) void this.restore(session);
      }),
    );
  }

  /** `wanted.dir` has been checked against the link's roots. */
  async start({ seed, ...wanted }: Wanted): Promise<HeldSession> {
    const fresh = { id: randomBytes(8).toString("hex"), created: Date.now(), conversation: randomUUID() };
    return this.takeIn({ ...wanted, ...fresh }, seed);
  }

  /** Runs a session that is new to this machine. */
  async takeIn(fresh: SessionRecord, seed?: string): Promise<HeldSession> {
    const launch = await this.launchOf(fresh, seed);
    const record = { ...fresh, acp: launch.acp && true };
    const session = await sessionsState
      .update((state) => {
        checkRoom(state, record.link);
        state.sessions.push(record);
        return this.hold(record);
      })
      .catch((error: unknown) => {
        this.held.delete(record.id);
        throw error;
      });
    try {
      await session.launch(launch);
      this.fences.look();
    } catch (error) {
      await session.stop("could not be started");
      throw error;
    }
    return session;
  }

  async remove(session: HeldSession): Promise<void> {
    const { id, ending } = session.record;
    if (!ending) throw new Error("The session has not ended. Stop it first.");
    await sessionsState.update((state) => {
      state.ended = state.ended.filter((record) => record.id !== id);
    });
    if (session.holder) await session.release();
    this.forget(id);
    this.onChange();
  }

  /** Starts a session again whose move was called off. */
  async resume(held: HeldSession): Promise<void> {
    const { id } = held.record;
    await held.release();
    await sessionsState.update(({ sessions }) => {
      for (const record of sessions) if (record.id === id) record.moving = undefined;
    });
    if (!held.record.ending) await this.restore(this.hold({ ...held.record, moving: undefined }));
  }

  /** Drops a session that is another machine's, once its program is gone. Its files stay. */
  async giveUp({ record: { id } }: HeldSession): Promise<void> {
    await sessionsState.update((state) => {
      state.sessions = state.sessions.filter((record) => record.id !== id);
      state.ended = state.ended.filter((record) => record.id !== id);
    });
    this.held.delete(id);
    this.onChange();
  }

  private hold(record: SessionRecord): HeldSession {
    const session = new HeldSession(record, this.log, () => {
      if (session.record.ending) this.prune();
      this.onChange();
    });
    this.held.set(record.id, session);
    return session;
  }

  private prune(): void {
    const ended = this.all().filter(({ record }) => record.ending);
    ended.sort((a, b) => (b.record.ending?.at ?? 0) - (a.record.ending?.at ?? 0));
    for (const session of ended.filter(({ holder }) => holder).slice(KEPT_SCREENS)) void session.release();
    const listed = new Set(sessionsState.read().state.ended.map(({ id }) => id));
    for (const { record, holder } of ended.slice(KEPT_ENDED))
      if (!holder && !listed.has(record.id)) this.forget(record.id);
  }

  private forget(id: string): void {
    this.held.delete(id);
    rmSync(sessionPath(id), { recursive: true, force: true });
  }

  /** The hub may be away, so the ceiling alone decides. */
  private async restore(session: HeldSession): Promise<void> {
    const { id, kind, dir, link: linkId } = session.record;
    try {
      await endDescendants(id);
      // A ceiling that cannot be read is no reason to give the session up.
      await pollFor(() => session.record.ending ?? !deviceState.read().problem, Number.POSITIVE_INFINITY, 1000);
      if (session.record.ending) return;
      const link = deviceState.require().links.find(({ sandboxId, disabled }) => sandboxId === linkId && !disabled);
      if (!link) throw new Refusal("its link is disabled or gone");
      const permissions = new Permissions(link, { sessions: "on" });
      permissions.need("sessions");
      const restored = Date.now();
      session.record = { ...session.record, dir: allowedDir(permissions, session.record), restored };
      const launch = await this.launchOf(session.record);
      await sessionsState.update(({ sessions }) => {
        for (const record of sessions) if (record.id === id) record.restored = restored;
      });
      audit({ link: linkId, tool: "session.restore", ok: true, detail: `${id} ${kind} in ${dir}` });
      await session.launch(launch);
    } catch (error) {
      session.record.restored = undefined;
      await session.stop(`not restored: ${messageOf(error)}`);
    }
  }

  private async launchOf(record: SessionRecord, seed?: string): Promise<Launch> {
    const { dir, cols, rows, conversation, restored, link, mode, model } = record;
    checkFolder(dir);
    const { kind, env } = await this.kinds.require(record.kind);
    if (record.acp && !kind.acp)
      throw new Error(`The kind ${kind.name} runs on a terminal. A mode, a model or a first prompt needs an ACP kind.`);
    if (kind.acp && !record.acp && restored !== undefined)
      throw new Error(`The kind ${kind.name} no longer runs on a terminal.`);
    // An agent that can only take up a folder's latest conversation would give the same one to each session there.
    const rivals = this.running().filter((other) => other.record.kind === record.kind && other.record.dir === dir);
    const isAmbiguous = kind.agent !== undefined && !kind.agent.begin && rivals.length > 1;
    const launch = {
      ...commandsOf(kind, conversation, restored !== undefined && !isAmbiguous, seed, record.knowsConversation),
      dir,
      cols,
      rows,
      env: { ...environmentOf(record, env), ...projectEnvironment(record, seed) },
      acp: kind.acp ? { link, mode, model, again: restored !== undefined } : undefined,
    };
    return this.fences.wrap(launch, { record, login: env });
  }
}

export function checkRoom({ sessions, limits }: SessionsState, linkId: string): void {
  if (sessions.length >= limits.machine) throw overLimit("this machine", limits.machine, "--machine");
  if (sessions.filter(({ link }) => link === linkId).length >= limits.link)
    throw overLimit("on this machine, one hub", limits.link, "--link");
}

function overLimit(who: string, limit: number, option: string): Refusal {
  return new Refusal(
    `Refused: ${who} may run ${limit} sessions at once. Stop one, or raise the limit there with: towline kinds limit ${option} N`,
  );
}

function checkFolder(dir: string): void {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${dir} is not a folder on this machine. Create it, or choose another.`);
  accessSync(dir, constants.X_OK);
}

function environmentOf({ id, restored }: SessionRecord, login: Environment): Environment {
  return {
    // Without a locale, which a login entry may lack, programs take the terminal for ASCII.
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    ...Object.fromEntries(Object.entries(login).filter(([name]) => !STALE_VARIABLES.test(name))),
    TERM: "xterm-256color",
    COLORTERM: "truecolor",
    [SESSION_VARIABLE]: id,
    [MARK_VARIABLE]: markOf(id),
    ...(restored !== undefined && { TOWLINE_RESTORED: "1" }),
  };
}
