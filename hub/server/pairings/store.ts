import type { PairingMode, PairingReport, PortReport } from "../../../protocol/sync-report.ts";
import type { Credential } from "../credentials.ts";
import type { Hub } from "../hub.ts";

export interface LastReport {
  lastSeen?: number;
  report?: PairingReport;
  ports: PortReport[];
}

/** A pairing lasts as long as its credential, whose id it shares and whose subject is the machine's name. */
export interface StoredPairing {
  credential: Credential;
  mode: PairingMode;
  /** The machine's OpenSSH public key, as `ssh-ed25519 BASE64`. */
  publicKey: string;
}

type Row = { mode: PairingMode; publicKey: string; report: string | null };

export function createPairingTable({ db }: Hub): void {
  db.migrate("pairings", [
    "CREATE TABLE pairings (id INTEGER PRIMARY KEY, mode TEXT NOT NULL, publicKey TEXT NOT NULL, report TEXT)",
  ]);
}

export function listPairings(hub: Hub): StoredPairing[] {
  return hub.credentials.list().flatMap((credential) => {
    const row = credential.kind === "sync" ? rowOf(hub, credential) : undefined;
    return row ? [{ credential, mode: row.mode, publicKey: row.publicKey }] : [];
  });
}

/** Whether a token may reach the workspace's files and history, rather than its ports alone. */
export function isFileSyncPairing(hub: Hub, credential: Credential): boolean {
  return rowOf(hub, credential)?.mode === "sync";
}

/** Gives the new pairing's token. */
export function addPairing(hub: Hub, machine: string, mode: PairingMode, publicKey: string): string {
  const { token, credential } = hub.credentials.issue({ kind: "sync", name: machine, subject: machine });
  hub.db.run("INSERT INTO pairings (id, mode, publicKey) VALUES (?, ?, ?)", credential.id, mode, publicKey);
  return token;
}

export function revokePairing(hub: Hub, credential: Credential, actor: string, reason?: string): void {
  hub.credentials.revoke(({ id }) => id === credential.id);
  hub.db.run("DELETE FROM pairings WHERE id = ?", credential.id);
  hub.events.record(actor, "sync.revoked", credential.name, reason);
}

export function savedReport(hub: Hub, credential: Credential): LastReport {
  const report = rowOf(hub, credential)?.report;
  return report ? JSON.parse(report) : { ports: [] };
}

export function saveReport({ db }: Hub, { id }: Credential, report: LastReport): void {
  db.run("UPDATE pairings SET report = ? WHERE id = ?", JSON.stringify(report), id);
}

function rowOf({ db }: Hub, { id }: Credential): Row | undefined {
  return db.get<Row>("SELECT mode, publicKey, report FROM pairings WHERE id = ?", id);
}
