import { sleep } from "../../platform/time.ts";
import type { Activity } from "../../protocol/api/events.ts";
import type { Database } from "./database.ts";

type Row = Omit<Activity, "detail"> & { detail: string | null };

const KEPT_EVENTS = 1_000_000;
const PAGE = 500;
/** A burst of changes, such as a thousand machines coming back, reaches a panel as a few messages. */
const CHANGE_GAP_MS = 50;

/** The activity log, and word of which lists have changed. */
export class Events {
  private readonly listeners = new Set<(family: string) => void>();

  constructor(private readonly db: Database) {
    db.migrate("activity", [
      `CREATE TABLE activity (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, actor TEXT NOT NULL,
         action TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT)`,
    ]);
  }

  /** Records who did what. The action's first word, as in `machine.revoked`, is the family that changed. */
  record(actor: string, action: `${string}.${string}`, subject: string, detail?: string): void {
    const sql = "INSERT INTO activity (at, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?)";
    const { id } = this.db.run(sql, Date.now(), actor, action, subject, detail ?? null);
    if (id % PAGE === 0) this.db.run("DELETE FROM activity WHERE id <= ?", id - KEPT_EVENTS);
    this.changed("event");
    this.changed(action.slice(0, action.indexOf(".")));
  }

  changed(family: string): void {
    for (const listener of this.listeners) listener(family);
  }

  query(limit: number, before = Number.MAX_SAFE_INTEGER): Activity[] {
    return this.db
      .all<Row>("SELECT * FROM activity WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)
      .map(toActivity);
  }

  async *follow(after: number | undefined, signal?: AbortSignal): AsyncGenerator<Activity> {
    let cursor = after ?? this.query(1)[0]?.id ?? 0;
    for await (const _ of this.changes(signal, { gapMs: 0 })) {
      for (;;) {
        const rows = this.db.all<Row>("SELECT * FROM activity WHERE id > ? ORDER BY id LIMIT ?", cursor, PAGE);
        yield* rows.map(toActivity);
        cursor = rows.at(-1)?.id ?? cursor;
        if (rows.length < PAGE) break;
      }
    }
  }

  /** Yields an empty list at once, and then the families that have changed since the last yield, of all or of `only`. */
  async *changes(
    signal?: AbortSignal,
    { gapMs = CHANGE_GAP_MS, only }: { gapMs?: number; only?: readonly string[] } = {},
  ): AsyncGenerator<string[]> {
    const pending = new Set<string>();
    let wake = (): void => {};
    const listener = (family: string): void => {
      if (only && !only.includes(family)) return;
      pending.add(family);
      wake();
    };
    this.listeners.add(listener);
    signal?.addEventListener("abort", () => wake(), { once: true });
    try {
      while (!signal?.aborted) {
        const families = [...pending];
        pending.clear();
        yield families;
        if (gapMs > 0) await sleep(gapMs);
        if (pending.size > 0 || signal?.aborted) continue;
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    } finally {
      this.listeners.delete(listener);
    }
  }
}

function toActivity(row: Row): Activity {
  return { ...row, detail: row.detail ?? undefined };
}
