// Decides, with no effects, what becomes of each port that the pairings' workspaces list.
import { isLocalhost } from "../../../platform/listeners.ts";
import type { WorkspacePort } from "../../../protocol/pairing-contract.ts";
import type { PortReport } from "../../../protocol/sync-report.ts";

export interface PortOffer {
  sandboxId: string;
  ports: WorkspacePort[];
  /** The workspace's localhost is this computer's. */
  sharesLoopback: boolean;
  off: boolean;
  ignored: number[];
}

export interface PortFacts {
  /** The pairing whose mirror has each port now. */
  held: ReadonlyMap<number, string>;
  /** Loopback ports on which this computer reaches a hub. A mirror must not take one while that hub is down. */
  hubPorts: ReadonlySet<number>;
}

/** One row for each listed port. A port has one `mirrored` row at most: its holder's, or else the first pairing's. */
export function planPorts(offers: PortOffer[], { held, hubPorts }: PortFacts): PortReport[] {
  const rows = offers.flatMap(({ sandboxId, ports, sharesLoopback, off, ignored }) =>
    [...new Map(ports.map((listed) => [listed.port, listed])).values()].flatMap((listed): PortReport[] => {
      const row = { ...listed, sandboxId };
      if (off) return [];
      if (ignored.includes(listed.port)) return [{ ...row, state: "ignored" }];
      if (sharesLoopback && isLocalhost(listed.host)) return [{ ...row, state: "local" }];
      if (hubPorts.has(listed.port)) return [{ ...row, state: "busy", heldBy: "a Towline hub" }];
      return [{ ...row, state: "mirrored" }];
    }),
  );
  const winners = new Map<number, string>();
  for (const { port, sandboxId, state } of rows)
    if (state === "mirrored" && (!winners.has(port) || held.get(port) === sandboxId)) winners.set(port, sandboxId);
  return rows.map((row) =>
    row.state === "mirrored" && winners.get(row.port) !== row.sandboxId
      ? { ...row, state: "held-by-sandbox", heldBy: winners.get(row.port) }
      : row,
  );
}
