import type { HubAccess } from "../protocol/enrolment.ts";

/** Keeps one running server for each entry that is not disabled. A change to one entry disturbs no other. */
export class ServedHubs<Entry extends HubAccess, Server extends { stop(): void }> {
  private readonly servers = new Map<string, Server>();

  constructor(private readonly start: (entry: Entry) => Server) {}

  reconcile(entries: Entry[]): void {
    const wanted = new Map(entries.filter(({ disabled }) => !disabled).map((entry) => [keyOf(entry), entry]));
    for (const [key, server] of this.servers) {
      if (wanted.has(key)) continue;
      this.servers.delete(key);
      server.stop();
    }
    for (const [key, entry] of wanted) if (!this.servers.has(key)) this.servers.set(key, this.start(entry));
  }

  get(entry: Entry): Server | undefined {
    return this.servers.get(keyOf(entry));
  }

  all(): Server[] {
    return [...this.servers.values()];
  }
}

/** What a running server cannot take live. */
function keyOf({ sandboxId, url, pin, token }: HubAccess): string {
  return [sandboxId, url, pin, token].join(" ");
}
