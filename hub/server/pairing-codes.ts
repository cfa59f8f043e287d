import { randomInt } from "node:crypto";
import { formatHubUrl, type Route } from "../../link/hub-url.ts";
import { sha256 } from "../../platform/secrets.ts";
import { shellWord } from "../../platform/text.ts";
import { tunable } from "../../platform/time.ts";
import type { Invitation } from "../../protocol/api/machines.ts";
import { PAIR_HEADER } from "../../protocol/wire.ts";
import type { Database } from "./database.ts";
import { HttpError, type HubRequest } from "./http/route.ts";

/** Which `setup` takes the code. */
type Purpose = "device" | "sync";

/** No 0, 1, I, L, O or U. Sixteen of these are 78 bits, which no rate of guessing reaches in ten minutes. */
const SYMBOLS = "23456789ABCDEFGHJKMNPQRSTVWXYZ";
const LIFETIME_MS = tunable("TOWLINE_CODE_MS", 600_000);

const hashOf = (code: string): string => sha256(code.toUpperCase().replace(/[\s-]/g, ""));

/** Single-use codes, stored as hashes. */
export class PairingCodes {
  /** Set by a hub that can install Towline: makes the lines that do so and then run it with these words. */
  installer?: (words: string[]) => Invitation["install"];

  constructor(
    private readonly db: Database,
    private readonly route: Route,
  ) {
    db.migrate("codes", [
      "CREATE TABLE codes (hash TEXT PRIMARY KEY, purpose TEXT NOT NULL, subject TEXT NOT NULL, expires INTEGER NOT NULL)",
    ]);
  }

  /** `subject` is what the code stands for: a machine's name, or a pairing's mode. */
  invite(purpose: Purpose, subject: string): Invitation {
    const code = Array.from({ length: 16 }, () => SYMBOLS[randomInt(SYMBOLS.length)])
      .join("")
      .replace(/.{4}(?!$)/g, "$&-");
    this.db.run("DELETE FROM codes WHERE expires <= ?", Date.now());
    this.db.run("INSERT INTO codes VALUES (?, ?, ?, ?)", hashOf(code), purpose, subject, Date.now() + LIFETIME_MS);
    const url = formatHubUrl(this.route);
    const words = [purpose, "setup", "--url", url, "--pair", code];
    return {
      url,
      code,
      command: `towline ${words.map(shellWord).join(" ")}`,
      install: this.installer?.(words),
      expiresIn: LIFETIME_MS / 1000,
    };
  }

  withdraw(purpose: Purpose, subject: string): void {
    this.db.run("DELETE FROM codes WHERE purpose = ? AND subject = ?", purpose, subject);
  }

  /** Spends the request's code on `enrol`. When that throws, the code stays good. */
  redeem<Result>({ raw }: HubRequest, purpose: Purpose, enrol: (subject: string) => Result): Result {
    const hash = hashOf(String(raw.headers[PAIR_HEADER] ?? ""));
    const sql = "SELECT subject FROM codes WHERE hash = ? AND purpose = ? AND expires > ?";
    const row = this.db.get<{ subject: string }>(sql, hash, purpose, Date.now());
    if (!row) throw new HttpError(401, "The pairing code is unknown, expired or used.");
    const result = enrol(row.subject);
    this.db.run("DELETE FROM codes WHERE hash = ?", hash);
    return result;
  }
}
