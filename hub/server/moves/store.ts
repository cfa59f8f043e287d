import type { Move, MoveStep } from "../../../protocol/api/moves.ts";
import { isOver } from "../../../protocol/move-words.ts";
import type { Hub } from "../hub.ts";

/** Which machine may run a session that has ever been moved. */
export interface Ownership {
  machine: string;
  generation: number;
}

export interface StoredMove extends Move {
  /** Whether the destination has no files of it left to drop. */
  isTidy: boolean;
}

/** The moves and the generations. Every change of step is on disk before anyone acts on it. */
export class MoveStore {
  private readonly moves = new Map<string, StoredMove>();
  private readonly owners = new Map<string, Ownership>();

  constructor(private readonly hub: Pick<Hub, "db" | "events">) {
    const { db } = hub;
    db.migrate("moves", [
      `CREATE TABLE moves (id TEXT PRIMARY KEY, record TEXT NOT NULL);
       CREATE TABLE session_owners (session TEXT PRIMARY KEY, machine TEXT NOT NULL, generation INTEGER NOT NULL)`,
    ]);
    for (const { id, record } of db.all<{ id: string; record: string }>("SELECT * FROM moves ORDER BY rowid"))
      this.moves.set(id, JSON.parse(record));
    for (const { session, machine, generation } of db.all<Ownership & { session: string }>(
      "SELECT * FROM session_owners",
    ))
      this.owners.set(session, { machine, generation });
  }

  /** Oldest first. */
  all(): StoredMove[] {
    return [...this.moves.values()];
  }

  get(id: string): StoredMove | undefined {
    return this.moves.get(id);
  }

  underWay(session: string): StoredMove | undefined {
    return this.all().find((move) => move.session === session && !isOver(move.step));
  }

  owner(session: string): Ownership | undefined {
    return this.owners.get(session);
  }

  add(move: StoredMove): void {
    const { db } = this.hub;
    const owner = this.owners.get(move.session) ?? { machine: move.from, generation: 0 };
    db.transaction(() => {
      db.run("INSERT OR IGNORE INTO session_owners VALUES (?, ?, ?)", move.session, owner.machine, owner.generation);
      db.run("INSERT INTO moves VALUES (?, ?)", move.id, JSON.stringify(move));
    });
    this.owners.set(move.session, owner);
    this.moves.set(move.id, move);
    this.hub.events.changed("move");
  }

  update(move: StoredMove, change: Partial<StoredMove>): void {
    this.write({ ...move, ...change });
    Object.assign(move, change);
    this.hub.events.changed("move");
  }

  /** The compare-and-swap that gives the session to the destination. */
  handOver(move: StoredMove): void {
    const { from, to, generation } = move;
    this.swap(move, { machine: from, generation: generation - 1 }, { machine: to, generation }, { step: "switching" });
  }

  /** Only for a destination that can no longer start the session. */
  handBack(move: StoredMove, problem: string): void {
    const { from, to, generation } = move;
    const change = { step: "failed" as MoveStep, problem, isTidy: true };
    this.swap(move, { machine: to, generation }, { machine: from, generation: generation - 1 }, change);
  }

  /** The generation stays, so that an old copy is refused even after the session is gone. */
  forget(session: string): void {
    for (const move of this.all().filter((each) => each.session === session && isOver(each.step) && each.isTidy)) {
      this.hub.db.run("DELETE FROM moves WHERE id = ?", move.id);
      this.moves.delete(move.id);
    }
  }

  private swap(move: StoredMove, old: Ownership, next: Ownership, change: Partial<StoredMove>): void {
    const { db } = this.hub;
    db.transaction(() => {
      const sql =
        "UPDATE session_owners SET machine = ?, generation = ? WHERE session = ? AND machine = ? AND generation = ?";
      if (db.run(sql, next.machine, next.generation, move.session, old.machine, old.generation).changes !== 1)
        throw new Error("The session has changed machine meanwhile.");
      this.write({ ...move, ...change });
    });
    this.owners.set(move.session, next);
    Object.assign(move, change);
    this.hub.events.changed("move");
  }

  private write(move: StoredMove): void {
    this.hub.db.run("UPDATE moves SET record = ? WHERE id = ?", JSON.stringify(move), move.id);
  }
}
