import { keyId, newSecret, sha256 } from "../../platform/secrets.ts";
import type { TokenKind } from "../../protocol/api/access.ts";
import type { Token } from "../../protocol/api/tokens.ts";
import type { Database } from "./database.ts";

/** A token as the hub knows it: by its hash alone. */
export interface Credential extends Token {
  hash: string;
  revoked: boolean;
}

type Row = Omit<Credential, "subject" | "expires" | "revoked"> & {
  subject: string | null;
  expires: number | null;
  revoked: number;
};

const PREFIXES: Partial<Record<TokenKind, string>> = { machine: "iht_", sync: "ist_" };
const EXPIRY_CHECK_MS = 1000;

/** Every token of the hub. Revoking one, or its expiry, also ends whatever was opened with it. */
export class Credentials {
  private readonly byHash = new Map<string, Credential>();
  /** Revoked tokens too: the hub must prove itself to a machine before it can tell it that it is revoked. */
  private readonly byKeyId = new Map<string, Credential>();
  private readonly holds = new Map<Credential, Set<() => void>>();

  constructor(private readonly db: Database) {
    db.migrate("credentials", [
      `CREATE TABLE credentials (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
         name TEXT NOT NULL, subject TEXT, created INTEGER NOT NULL, expires INTEGER, revoked INTEGER NOT NULL DEFAULT 0)`,
    ]);
    for (const row of db.all<Row>("SELECT * FROM credentials")) {
      this.remember({
        ...row,
        subject: row.subject ?? undefined,
        expires: row.expires ?? undefined,
        revoked: row.revoked !== 0,
      });
    }
    setInterval(() => this.endHolds(), EXPIRY_CHECK_MS).unref();
  }

  issue(fields: Pick<Token, "kind" | "name" | "subject" | "expires">): { token: string; credential: Credential } {
    const { kind, name, subject, expires } = fields;
    const token = newSecret(PREFIXES[kind] ?? "tow_");
    const [hash, created] = [sha256(token), Date.now()];
    const sql = "INSERT INTO credentials (hash, kind, name, subject, created, expires) VALUES (?, ?, ?, ?, ?, ?)";
    const { id } = this.db.run(sql, hash, kind, name, subject ?? null, created, expires ?? null);
    return { token, credential: this.remember({ id, hash, kind, name, subject, created, expires, revoked: false }) };
  }

  /** The credential behind a token, while it is valid. */
  check(token: string): Credential | undefined {
    const credential = this.byHash.get(sha256(token));
    return credential && isValid(credential) ? credential : undefined;
  }

  hashOfKey(key: string): string | undefined {
    return this.byKeyId.get(key)?.hash;
  }

  list(): Credential[] {
    return [...this.byHash.values()].filter(isValid);
  }

  /** Revokes the valid tokens that match, and gives them. */
  revoke(matches: (credential: Credential) => boolean): Credential[] {
    const revoked = this.list().filter(matches);
    this.db.transaction(() => {
      for (const { id } of revoked) this.db.run("UPDATE credentials SET revoked = 1 WHERE id = ?", id);
    });
    for (const credential of revoked) credential.revoked = true;
    if (revoked.length > 0) this.endHolds();
    return revoked;
  }

  /** Calls `end` when the credential stops being valid. Call the result when the work ends by itself. */
  hold(credential: Credential, end: () => void): () => void {
    const holds = this.holds.get(credential) ?? new Set();
    this.holds.set(credential, holds.add(end));
    return () => holds.delete(end);
  }

  private endHolds(): void {
    for (const [credential, holds] of this.holds) {
      if (isValid(credential)) continue;
      this.holds.delete(credential);
      for (const end of holds) end();
    }
  }

  private remember(credential: Credential): Credential {
    this.byHash.set(credential.hash, credential);
    this.byKeyId.set(keyId(credential.hash), credential);
    return credential;
  }
}

export function isValid({ revoked, expires }: Credential): boolean {
  return !revoked && (expires === undefined || expires > Date.now());
}

/** Whether this is a view-only link to one session, whose holder must learn nothing else of the hub. */
export function isSharedSession({ kind, subject }: Credential): boolean {
  return kind === "viewer" && subject !== undefined;
}
