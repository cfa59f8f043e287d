import type { Approval } from "../../../protocol/api/agents.ts";
import { describeAnswer, describeKind } from "../../../protocol/conversation.ts";
import type { JournalEvent } from "../../../protocol/transcript.ts";
import type { Hub } from "../hub.ts";

type Row = { request: string; answer: string | null };

/** The questions in all transcripts that a person was asked. A session's holder decides; this is what it has told. */
export class Approvals {
  constructor(private readonly hub: Pick<Hub, "db" | "events">) {
    hub.db.migrate("approvals", [
      `CREATE TABLE approvals (id TEXT PRIMARY KEY, session TEXT NOT NULL, machine TEXT NOT NULL, answer TEXT, request TEXT NOT NULL);
       CREATE INDEX approvals_open ON approvals (session) WHERE answer IS NULL`,
    ]);
  }

  take(session: string, machine: string, events: JournalEvent[]): void {
    for (const event of events) {
      if (event.type === "approval" && !event.answer) {
        const { type: _, ...request } = event;
        const sql = "INSERT OR IGNORE INTO approvals VALUES (?, ?, ?, NULL, ?)";
        this.hub.db.run(sql, event.id, session, machine, JSON.stringify({ ...request, session, machine }));
        this.hub.events.record(
          machine,
          "approval.asked",
          event.id,
          `session ${session} wants to ${describeKind(event)}`,
        );
      } else if (event.type === "answer") {
        const { id, at, decision, by, option } = event;
        this.settle(id, session, machine, { at, decision, by, option });
      } else if (event.type === "started" || event.type === "ended") {
        const sql = "SELECT id FROM approvals WHERE session = ? AND answer IS NULL";
        for (const { id } of this.hub.db.all<{ id: string }>(sql, session))
          this.settle(id, session, machine, { at: event.at, decision: "cancelled" });
      }
    }
  }

  waiting(): Approval[] {
    return this.select("INDEXED BY approvals_open WHERE answer IS NULL ORDER BY rowid");
  }

  history(limit: number): Approval[] {
    return this.select("WHERE answer IS NOT NULL ORDER BY rowid DESC LIMIT ?", limit);
  }

  /** By its id or a start of it. One that waits comes before those that were answered. */
  choose(wanted: string, isVisible: (approval: Approval) => boolean): Approval {
    const start = wanted.toLowerCase();
    const found = this.select(
      "WHERE id >= ? AND id < ? ORDER BY answer IS NOT NULL LIMIT 20",
      start,
      `${start}g`,
    ).filter(isVisible);
    const open = found.filter(({ answer }) => !answer);
    const [first, ...others] = open.length > 0 ? open : found;
    if (!first) throw new Error(`No approval matches "${wanted}". List them with: towline approvals list`);
    if (others.length === 0) return first;
    throw new Error(
      `More than one approval matches "${wanted}". Choose from: ${[first, ...others].map(({ id }) => id).join(", ")}.`,
    );
  }

  remove(session: string): void {
    this.hub.db.run("DELETE FROM approvals WHERE session = ?", session);
    this.hub.events.changed("approval");
  }

  private settle(id: string, session: string, machine: string, answer: NonNullable<Approval["answer"]>): void {
    const sql = "UPDATE approvals SET answer = ? WHERE id = ? AND session = ? AND machine = ? AND answer IS NULL";
    if (this.hub.db.run(sql, JSON.stringify(answer), id, session, machine).changes === 0) return;
    this.hub.events.record(answer.by ?? machine, `approval.${answer.decision}`, id, `session ${session}`);
  }

  private select(condition: string, ...values: (string | number)[]): Approval[] {
    return this.hub.db
      .all<Row>(`SELECT request, answer FROM approvals ${condition}`, ...values)
      .map(({ request, answer }) => ({ ...JSON.parse(request), ...(answer && { answer: JSON.parse(answer) }) }));
  }
}

export function refuseAnswered({ answer }: Approval): void {
  if (answer) throw new Error(`It was already ${describeAnswer(answer)}.`);
}
