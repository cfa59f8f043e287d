import { EventEmitter } from "node:events";
import { pollFor, tunable, withDeadline } from "../../../platform/time.ts";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { Grant } from "../../../protocol/scopes.ts";
import type { Credentials } from "../credentials.ts";
import type { Database } from "../database.ts";
import type { Events } from "../events.ts";
import type { MachineConnection } from "./connection.ts";
import { pushScopes, scopesToPush } from "./grants.ts";

/** What outlives a restart of the hub. */
export interface StoredMachine extends Omit<Machine, "online" | "vitals"> {
  /** The last answer to `tools/list`, for clients that start while the machine is away. */
  tools?: unknown;
}

interface Entry {
  stored: StoredMachine;
  connection?: MachineConnection;
  vitals?: Machine["vitals"];
  /** When the socket closed, or the hub started. */
  leftAt: number;
}

/** A machine that left this recently is probably restarting, and a call waits for it rather than fail. */
const RETURN_MS = 2000;
const PUSH_MS = tunable("TOWLINE_PUSH_MS", 10_000);

/** The enrolled machines, and the socket of each that is online. */
export class Machines extends EventEmitter<{ granted: [name: string]; revoked: [name: string] }> {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly hub: { db: Database; credentials: Credentials; events: Events }) {
    super();
    hub.db.migrate("machines", ["CREATE TABLE machines (name TEXT PRIMARY KEY, record TEXT NOT NULL)"]);
    for (const { name, record } of hub.db.all<{ name: string; record: string }>(
      "SELECT * FROM machines ORDER BY name",
    )) {
      this.entries.set(name, { stored: JSON.parse(record), leftAt: performance.now() });
    }
  }

  list(): Machine[] {
    return [...this.entries.keys()].map((name) => this.get(name));
  }

  has(name: string): boolean {
    return this.entries.has(name);
  }

  get(name: string): Machine & StoredMachine {
    const { stored, connection, vitals } = this.entry(name);
    return { ...stored, online: connection !== undefined, vitals };
  }

  /** The machine's socket. It throws, in words, when the machine is unknown or offline. */
  async connection(name: string): Promise<MachineConnection> {
    const entry = this.entry(name);
    const connection =
      entry.connection ?? (await pollFor(() => entry.connection, entry.leftAt + RETURN_MS - performance.now(), 5));
    if (!connection) throw new Error(`The machine "${name}" is offline. On that computer, run: towline doctor`);
    return connection;
  }

  /** Gives the name to a new computer, and takes it from any that had it. What `hub grant` set for the name stays. */
  enrol(name: string): string {
    const grant = this.entries.get(name)?.stored.grant;
    this.hub.credentials.revoke(({ kind, subject }) => kind === "machine" && subject === name);
    this.entries.set(name, { stored: { name, capabilities: [], grant }, leftAt: performance.now() });
    this.update(name, {});
    return this.hub.credentials.issue({ kind: "machine", name, subject: name }).token;
  }

  /** Ends all access by and to that name: its link, its MCP tokens and its pairings. */
  revoke(name: string): void {
    const revoked = this.hub.credentials.revoke(({ kind, subject }) => kind !== "viewer" && subject === name);
    if (revoked.length === 0) this.entry(name);
    this.forget(name);
  }

  /** Ends a link at the machine's own request. Its pairing is another matter. */
  leave(name: string): void {
    this.hub.credentials.revoke(({ kind, subject }) => (kind === "machine" || kind === "mcp") && subject === name);
    this.forget(name);
  }

  private forget(name: string): void {
    this.entries.delete(name);
    this.hub.db.run("DELETE FROM machines WHERE name = ?", name);
    this.emit("revoked", name);
  }

  async grant(name: string, grant: Grant): Promise<void> {
    this.update(name, { grant });
    this.emit("granted", name);
    const { connection, stored } = this.entry(name);
    if (!connection) return;
    const pushed = connection.use((host) => pushScopes(host, () => scopesToPush(stored)));
    // A machine that has not taken its grant is sent no more calls, and gets the grant when it dials again.
    await withDeadline(pushed, PUSH_MS, "no answer").catch(() => connection.socket.terminate());
  }

  update(name: string, fields: Partial<StoredMachine>): void {
    const { stored } = this.entry(name);
    const before = JSON.stringify(stored);
    const record = JSON.stringify(Object.assign(stored, fields));
    if (record !== before || Object.keys(fields).length === 0)
      this.hub.db.run("INSERT OR REPLACE INTO machines VALUES (?, ?)", name, record);
    this.hub.events.changed("machine");
  }

  /** A sign of life. It is kept in memory, and reaches the disk with the next update. */
  seen(name: string, vitals?: Machine["vitals"]): void {
    const entry = this.entry(name);
    entry.stored.lastSeen = Date.now();
    entry.vitals = vitals;
    this.hub.events.changed("machine");
  }

  attach(name: string, connection: MachineConnection): void {
    const entry = this.entry(name);
    entry.connection?.replace();
    entry.connection = connection;
    this.seen(name, entry.vitals);
    connection.socket.once("close", () => {
      if (entry.connection !== connection) return;
      Object.assign(entry, { connection: undefined, vitals: undefined, leftAt: performance.now() });
      if (this.entries.get(name) === entry) this.update(name, { lastSeen: Date.now() });
    });
  }

  private entry(name: string): Entry {
    const entry = this.entries.get(name);
    if (!entry)
      throw new Error(
        `No machine is called "${name}". List them with "towline hub machines", or link one with "towline hub pair device NAME".`,
      );
    return entry;
  }
}
