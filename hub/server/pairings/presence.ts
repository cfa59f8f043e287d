import type { ContractRouterClient } from "@orpc/contract";
import type { WebSocket } from "ws";
import type { HubPairing } from "../../../protocol/api/sync.ts";
import type { pairingContract } from "../../../protocol/pairing-contract.ts";
import { rpcClient } from "../../../protocol/rpc-client.ts";
import type { MachineReport } from "../../../protocol/sync-report.ts";
import { CLOSE } from "../../../protocol/wire.ts";
import type { Credential } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import { type LastReport, type StoredPairing, savedReport, saveReport } from "./store.ts";

export type PairingClient = ContractRouterClient<typeof pairingContract>;

interface Entry {
  last: LastReport;
  control?: { socket: WebSocket; client: PairingClient };
  /** Runs while an agent that keeps no socket has reported lately. */
  fresh?: NodeJS.Timeout;
}

/** Three of upstream's reports. */
const FRESH_MS = 45_000;

/** Which pairings are online, and what each said last. */
export class Presence {
  private readonly entries = new Map<Credential, Entry>();

  constructor(private readonly hub: Hub) {}

  describe({ credential, mode }: StoredPairing): HubPairing {
    const { last, control, fresh } = this.entry(credential);
    const { id, name: machine, created } = credential;
    return { id, machine, mode, created, online: Boolean(control ?? fresh), controllable: Boolean(control), ...last };
  }

  client(credential: Credential): PairingClient | undefined {
    return this.entry(credential).control?.client;
  }

  attach(credential: Credential, socket: WebSocket): PairingClient {
    const entry = this.entry(credential);
    const client = rpcClient<typeof pairingContract>(socket);
    entry.control?.socket.close(CLOSE.normal, "replaced");
    entry.control = { socket, client };
    socket.once("close", () => {
      if (entry.control?.socket !== socket) return;
      entry.last.lastSeen = Date.now();
      this.leave(credential, entry);
    });
    this.hub.events.changed("sync");
    return client;
  }

  report(credential: Credential, { pairings: [report], ports }: MachineReport): void {
    const entry = this.entry(credential);
    entry.last = { lastSeen: Date.now(), report, ports };
    clearTimeout(entry.fresh);
    entry.fresh = report?.engine
      ? undefined
      : setTimeout(() => entry.control || this.leave(credential, entry), FRESH_MS).unref();
    this.hub.events.changed("sync");
  }

  saveAll(): void {
    for (const [credential, { last }] of this.entries) saveReport(this.hub, credential, last);
  }

  private leave(credential: Credential, entry: Entry): void {
    entry.control = undefined;
    entry.fresh = undefined;
    this.hub.events.changed("sync");
    saveReport(this.hub, credential, entry.last);
  }

  private entry(credential: Credential): Entry {
    let entry = this.entries.get(credential);
    if (!entry) {
      entry = { last: savedReport(this.hub, credential) };
      this.entries.set(credential, entry);
      this.hub.credentials.hold(credential, () => {
        this.entries.delete(credential);
        this.hub.events.changed("sync");
      });
    }
    return entry;
  }
}
