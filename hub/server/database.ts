import { closeSync, openSync } from "node:fs";
import Sqlite from "libsql";

type Value = string | number | null;

/** The hub's SQLite file. Each part of the hub keeps its own tables and its own list of migrations. */
export class Database {
  private readonly sqlite: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();

  constructor(private readonly file: string) {
    closeSync(openSync(file, "a", 0o600));
    try {
      this.sqlite = new Sqlite(file);
      this.sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;
        CREATE TABLE IF NOT EXISTS formats (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
        CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)`);
    } catch (cause) {
      throw new Error(
        `The hub's database ${file} cannot be opened (${cause}). Restore it, or move it aside and pair the machines again.`,
      );
    }
  }

  /** Runs the steps that this file has not had yet. A released step never changes; new ones are appended. */
  migrate(part: string, steps: string[]): void {
    const version = this.get<{ version: number }>("SELECT version FROM formats WHERE part = ?", part)?.version ?? 0;
    if (version > steps.length)
      throw new Error(`${this.file} was written by a newer Towline. Run the hub with that release or a later one.`);
    if (version === steps.length) return;
    this.transaction(() => {
      for (const step of steps.slice(version)) this.sqlite.exec(step);
      this.run("INSERT OR REPLACE INTO formats VALUES (?, ?)", part, steps.length);
    });
  }

  run(sql: string, ...values: Value[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.prepare(sql).run(values);
    return { changes, id: Number(lastInsertRowid) };
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.prepare(sql).all(values) as Row[];
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  transaction<Result>(work: () => Result): Result {
    return this.sqlite.inTransaction ? work() : this.sqlite.transaction(work)();
  }

  /** A transaction that does not wait for the disk. A power cut may undo it, whole, until an ordinary one has followed. */
  hastyTransaction<Result>(work: () => Result): Result {
    this.sqlite.exec("PRAGMA synchronous = NORMAL");
    try {
      return this.transaction(work);
    } finally {
      this.sqlite.exec("PRAGMA synchronous = FULL");
    }
  }

  setting(name: string): string | undefined {
    return this.get<{ value: string }>("SELECT value FROM settings WHERE name = ?", name)?.value;
  }

  saveSetting(name: string, value: string): string {
    this.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value);
    return value;
  }

  close(): void {
    this.sqlite.close();
  }

  private prepare(sql: string): Sqlite.Statement {
    const statement = this.statements.get(sql) ?? this.sqlite.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}
