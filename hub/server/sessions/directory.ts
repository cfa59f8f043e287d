import type { Session } from "../../../protocol/api/sessions.ts";
import { lastingFacts } from "../../../protocol/lasting-facts.ts";
import type { HostedSession } from "../../../protocol/session-host-contract.ts";
import type { Hub } from "../hub.ts";

interface Entry {
  session: Session;
  /** What the database holds of it. */
  record?: string;
}

/** Every session that the machines have reported. The machines know best; the hub remembers for when they are away. */
export class SessionDirectory {
  /** Whether a machine's copy of a session is the one that counts. */
  admits: (machine: string, session: HostedSession) => boolean = () => true;
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly hub: Pick<Hub, "db" | "events">) {
    hub.db.migrate("sessions", [
      "CREATE TABLE sessions (id TEXT PRIMARY KEY, machine TEXT NOT NULL, record TEXT NOT NULL)",
    ]);
    for (const { id, record } of hub.db.all<{ id: string; record: string }>("SELECT id, record FROM sessions"))
      this.entries.set(id, { session: JSON.parse(record), record });
  }

  /** Newest first. */
  list(): Session[] {
    return [...this.entries.values()].map(({ session }) => session).sort((a, b) => b.created - a.created);
  }

  get(id: string): Session | undefined {
    return this.entries.get(id)?.session;
  }

  /** Takes a machine's word on one session. An id that another machine has stays that machine's. */
  put(machine: string, hosted: HostedSession): Session {
    const session = { ...hosted, machine };
    const before = this.entries.get(session.id);
    if ((before && before.session.machine !== machine) || !this.admits(machine, hosted)) return session;
    const record = JSON.stringify(unvouched(session));
    if (record !== before?.record)
      this.hub.db.run("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", session.id, machine, record);
    this.entries.set(session.id, { session, record });
    if (before && session.ending && !before.session.ending)
      this.hub.events.record(machine, "session.ended", session.id, session.ending.reason);
    if (before && session.restored !== before.session.restored)
      this.hub.events.record(machine, "session.restored", session.id, describe(session));
    this.hub.events.changed("session");
    return session;
  }

  /** Takes a machine's whole list. */
  replace(machine: string, sessions: HostedSession[]): void {
    const listed = new Set(sessions.map(({ id }) => id));
    for (const { session } of this.of(machine)) if (!listed.has(session.id)) this.drop(session.id);
    for (const session of sessions) this.put(machine, session);
  }

  drop(id: string): void {
    this.entries.delete(id);
    this.hub.db.run("DELETE FROM sessions WHERE id = ?", id);
    this.hub.events.changed("session");
  }

  loseSightOf(machine: string): void {
    for (const entry of this.of(machine)) entry.session = unvouched(entry.session);
    this.hub.events.changed("session");
  }

  private of(machine: string): Entry[] {
    return [...this.entries.values()].filter(({ session }) => session.machine === machine);
  }
}

export function describe({ kind, dir, machine }: Session): string {
  return `${kind} in ${dir} on ${machine}`;
}

/** What stays true of a session without its machine. It holds nothing that the program printed, so it may be stored. */
function unvouched(session: Session): Session {
  const { machine, restored, ending } = session;
  const state = ending ? "ended" : "offline";
  return { ...lastingFacts(session), machine, restored, state, viewers: [] };
}
