import { EventEmitter, once } from "node:events";
import type { KeptTranscript, Page, PageQuery } from "../../../protocol/api/agents.ts";
import type { JournalPlace } from "../../../protocol/session-host-contract.ts";
import type { JournalEvent, TranscriptEvent } from "../../../protocol/transcript.ts";
import type { Database } from "../database.ts";

const PAGE_BYTES = 2 * 1024 * 1024;
const OPENING_EVENTS = 10;
const STREAMED: JournalEvent["type"][] = ["message", "thought", "tool", "plan"];

/** How much of one machine's journal of a session the hub has. */
export interface Progress extends JournalPlace {
  done: boolean;
}

/** Every ACP session's events, for as long as nobody removes the session. */
export class Transcripts {
  /** Emits a session's id when its transcript has changed. */
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(private readonly db: Database) {
    db.migrate("transcripts", [
      `CREATE TABLE transcript_events (session TEXT NOT NULL, seq INTEGER NOT NULL, bytes INTEGER NOT NULL,
         event TEXT NOT NULL, PRIMARY KEY (session, seq));
       CREATE TABLE transcript_sources (session TEXT NOT NULL, machine TEXT NOT NULL, segment INTEGER NOT NULL,
         offset INTEGER NOT NULL, done INTEGER NOT NULL, PRIMARY KEY (session, machine))`,
    ]);
  }

  progress(session: string, machine: string): Progress {
    const sql = "SELECT segment, offset, done FROM transcript_sources WHERE session = ? AND machine = ?";
    const { segment = 0, offset = 0, done = 0 } = this.db.get<Record<string, number>>(sql, session, machine) ?? {};
    return { segment, offset, done: done === 1 };
  }

  /** The events, the progress and whatever `alongside` stores are one transaction, so a crash loses and doubles nothing. */
  append(session: string, machine: string, events: JournalEvent[], progress: Progress, alongside: () => void): void {
    const { db } = this;
    // The machine keeps the segment that is being read, so what a power cut undoes of it is fetched again.
    const canRefetch =
      this.progress(session, machine).segment === progress.segment &&
      !progress.done &&
      events.every(({ type }) => STREAMED.includes(type));
    db[canRefetch ? "hastyTransaction" : "transaction"](() => {
      const sql = "INSERT INTO transcript_events SELECT ?, ? + key, length(value), value FROM json_each(?)";
      db.run(sql, session, this.newest(session) + 1, JSON.stringify(events));
      const { segment, offset, done } = progress;
      db.run(
        "INSERT OR REPLACE INTO transcript_sources VALUES (?, ?, ?, ?, ?)",
        session,
        machine,
        segment,
        offset,
        +done,
      );
      alongside();
    });
    this.changes.emit(session);
  }

  newest(session: string): number {
    return (
      this.db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM transcript_events WHERE session = ?", session)
        ?.seq ?? 0
    );
  }

  /** `hasEnded` says whether any more events can come. */
  async page(session: string, query: PageQuery, hasEnded: () => boolean, signal?: AbortSignal): Promise<Page> {
    const { after, wait } = query;
    if (after !== undefined && wait > 0 && this.newest(session) <= after && !hasEnded())
      await this.change(session, wait * 1000, signal);
    const events = this.read(session, query);
    const newest = this.newest(session);
    return { events, newest, cursor: events.at(-1)?.seq ?? after ?? 0, ended: hasEnded() };
  }

  list(): KeptTranscript[] {
    const sessions = this.db.all<{ id: string }>("SELECT DISTINCT session AS id FROM transcript_sources");
    const kept = sessions.map(({ id }) => {
      const opening = this.read(id, { after: 0, limit: OPENING_EVENTS, wait: 0 });
      const prompt = opening.find((event) => event.type === "prompt")?.text.slice(0, 100) ?? "";
      return { id, at: opening[0]?.at ?? 0, events: this.newest(id), prompt };
    });
    return kept.sort((a, b) => b.at - a.at);
  }

  remove(session: string): void {
    this.db.transaction(() => {
      this.db.run("DELETE FROM transcript_events WHERE session = ?", session);
      this.db.run("DELETE FROM transcript_sources WHERE session = ?", session);
    });
    this.changes.emit(session);
  }

  private async change(session: string, ms: number, signal?: AbortSignal): Promise<void> {
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort();
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : ms).unref();
    signal?.addEventListener("abort", giveUp);
    await once(this.changes, session, { signal: waiting.signal }).catch(() => {});
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }

  /** A page ends early once it is large, at its far end from where the reader is. */
  private read(session: string, { after, before = Number.MAX_SAFE_INTEGER, limit }: PageQuery): TranscriptEvent[] {
    const order = after === undefined ? "DESC" : "ASC";
    const sql = `SELECT min(seq) AS first, max(seq) AS last FROM (
      SELECT seq, sum(bytes) OVER (ORDER BY seq ${order}) - bytes AS earlier FROM (
        SELECT seq, bytes FROM transcript_events WHERE session = ? AND seq > ? AND seq < ? ORDER BY seq ${order} LIMIT ?
      )) WHERE earlier < ${PAGE_BYTES}`;
    const { first = null, last = null } =
      this.db.get<Record<string, number | null>>(sql, session, after ?? 0, before, limit) ?? {};
    return this.db
      .all<{ seq: number; event: string }>(
        "SELECT seq, event FROM transcript_events WHERE session = ? AND seq BETWEEN ? AND ? ORDER BY seq",
        session,
        first,
        last,
      )
      .map(({ seq, event }) => ({ seq, ...JSON.parse(event) }));
  }
}
