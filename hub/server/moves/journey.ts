import { ORPCError } from "@orpc/server";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor, sleep, tunable } from "../../../platform/time.ts";
import { INTERRUPTED, receiptSchema } from "../../../protocol/move-contract.ts";
import { isOver } from "../../../protocol/move-words.ts";
import type { Transcripts } from "../agents/transcripts.ts";
import type { Hub } from "../hub.ts";
import type { SessionDirectory } from "../sessions/directory.ts";
import type { HostConnection } from "../sessions/host.ts";
import type { SessionHosts } from "../sessions/hosts.ts";
import { briefingOf } from "./briefing.ts";
import type { Lines } from "./lines.ts";
import type { MoveStore, StoredMove } from "./store.ts";

const RETRY_MS = 200;
const IDLE_POLL_MS = { step: 10, most: 500 };
const REPORT_MS = 5000;
/** A move that cannot go on for this long is called off, unless the destination may be running the session. */
const PATIENCE_MS = tunable("TOWLINE_MOVE_PATIENCE_MS", 3_600_000);

export interface Parts {
  hub: Hub;
  store: MoveStore;
  lines: Lines;
  hosts: SessionHosts;
  directory: SessionDirectory;
  transcripts: Transcripts;
  /** Tells the machines what follows from the move's end. */
  settle(move: StoredMove): Promise<void>;
}

/** The same step may well succeed later. */
class Interruption extends Error {}

/** Carries one move through from whatever step it is at. Each step can be taken again. */
export class Journey {
  private readonly stopped = new AbortController();
  private readonly about: { id: string; move: string; by: string };
  private polls = 0;
  private lastHeadway = Date.now();

  constructor(
    private readonly parts: Parts,
    private readonly move: StoredMove,
  ) {
    this.about = { id: move.session, move: move.id, by: move.by };
  }

  stop(): void {
    this.stopped.abort();
  }

  async run(): Promise<void> {
    const { move } = this;
    const { signal } = this.stopped;
    while (!isOver(move.step) && !signal.aborted) {
      try {
        await this.advance();
        this.lastHeadway = Date.now();
      } catch (error) {
        if (signal.aborted) return;
        const canWait = error instanceof Interruption && Date.now() - this.lastHeadway < PATIENCE_MS;
        if (canWait || move.step === "switching") this.show({ problem: messageOf(error) });
        else this.parts.store.update(move, { step: "failed", problem: messageOf(error) });
        if (!isOver(move.step)) await sleep(RETRY_MS, signal);
      }
    }
    if (!signal.aborted) await this.parts.settle(move);
  }

  private async advance(): Promise<void> {
    const { move, about } = this;
    const { store, directory, transcripts } = this.parts;
    if (move.step === "switching") return this.activate();
    this.checkSession();
    if (move.step === "copying") {
      await this.pass(false);
      this.checkSession();
      store.update(move, { step: "waiting", problem: undefined });
      return;
    }
    // The session is never stopped for a destination that is away.
    this.reach(move.to);
    const journal = transcripts.progress(move.session, move.from);
    const isHeld = await this.ask(move.from, ({ api }) => api.move.hold({ ...about, journal }));
    this.checkSession();
    if (isHeld !== true) {
      this.show({ problem: undefined });
      return sleep(Math.min(IDLE_POLL_MS.most, IDLE_POLL_MS.step * ++this.polls));
    }
    store.update(move, { step: "finishing", problem: undefined });
    await this.pass(true);
    let first = true;
    for await (const text of directory.get(move.session)?.acp ? briefingOf(transcripts, move.session) : []) {
      await this.ask(move.to, ({ api }) => api.move.brief({ ...about, text, first }));
      first = false;
    }
    this.checkSession();
    store.handOver(move);
  }

  private checkSession(): void {
    this.stopped.signal.throwIfAborted();
    const session = this.parts.directory.get(this.move.session);
    if (!session || session.ending) throw new Error("The session has ended.");
  }

  private pass(final: boolean): Promise<void> {
    const { move, about } = this;
    const { from, to, dir, include } = move;
    const { signal } = this.stopped;
    this.reach(to);
    return this.parts.lines.use(from, to, async (line) => {
      await this.ask(from, ({ api }) => api.move.serve({ ...about, line, include }));
      await this.ask(to, async ({ api }) => {
        for await (const told of await api.move.receive({ ...about, line, dir, final }, { signal })) {
          const { progress, sent } = receiptSchema.parse(told);
          if (sent > 0) this.lastHeadway = Date.now();
          this.show({ progress, sent: move.sent + sent, problem: undefined });
        }
      }).catch((error: unknown) => {
        // A source that has lost the hub refuses to read until it hears its grant again.
        throw this.parts.hosts.get(from) ? error : new Interruption(this.parts.hosts.absence(from));
      });
    });
  }

  /** The session goes back only once the destination has said that it can never start it. */
  private async activate(): Promise<void> {
    const { move } = this;
    const { hub, store, hosts, directory } = this.parts;
    const asked = { ...this.about, generation: move.generation };
    if (!hub.machines.list().some(({ name }) => name === move.to))
      return store.handBack(move, `The machine "${move.to}" was revoked.`);
    try {
      await this.ask(move.to, ({ api }) => api.move.activate(asked));
    } catch (error) {
      if (error instanceof Interruption) throw error;
      if ((await this.ask(move.to, ({ api }) => api.move.discard(asked))) === true)
        return store.handBack(move, messageOf(error));
    }
    const listed = () =>
      hosts
        .get(move.to)
        ?.report?.sessions?.find(({ id, generation }) => id === move.session && generation === move.generation);
    const hosted = await pollFor(listed, REPORT_MS, 2);
    if (!hosted) throw new Interruption(`The machine "${move.to}" does not list the session yet.`);
    // A stop that came during the switch reached only the source's copy.
    if (directory.get(move.session)?.ending) await this.ask(move.to, ({ api }) => api.stop(this.about));
    hub.db.transaction(() => {
      directory.drop(move.session);
      directory.put(move.to, hosted);
      store.update(move, { step: "done", problem: undefined, isTidy: true });
    });
  }

  private reach(machine: string): HostConnection {
    const host = this.parts.hosts.get(machine);
    if (!host) throw new Interruption(this.parts.hosts.absence(machine));
    return host;
  }

  private async ask<Result>(machine: string, call: (host: HostConnection) => Promise<Result>): Promise<Result> {
    const host = this.reach(machine);
    try {
      return await call(host);
    } catch (error) {
      const isCut =
        host.socket.readyState !== host.socket.OPEN || (error instanceof ORPCError && error.code === INTERRUPTED);
      throw isCut ? new Interruption(`The connection to ${machine} broke.`) : saidBy(machine, error);
    }
  }

  /** What is shown and need not be stored. */
  private show(change: Partial<StoredMove>): void {
    if (isOver(this.move.step) || (change.problem === this.move.problem && !change.progress)) return;
    Object.assign(this.move, change);
    this.parts.hub.events.changed("move");
  }
}

export function saidBy(machine: string, error: unknown): Error {
  return new Error(`${machine}: ${messageOf(error).slice(0, 4096)}`);
}
