// The sync worker's status in upstream's shape, for `status --json` and for a hub. It loads nothing heavy.
import { hostname } from "node:os";
import type { Conflict, FileSyncStatus } from "../protocol/sync-files.ts";
import type { ConflictReport, MachineReport, PairingReport } from "../protocol/sync-report.ts";
import type { PairingStatus } from "./sync.ts";

type Agent = NonNullable<MachineReport["agent"]>;

/** Upstream's readers take no more. */
const MAX_CONFLICTED_PATHS = 24;

const MUTAGEN_STATUS: Record<FileSyncStatus["state"], string> = {
  disconnected: "disconnected",
  scanning: "scanning",
  syncing: "transitioning",
  watching: "watching",
  paused: "disconnected",
};

export function machineReport(pairings: PairingStatus[], agent: Agent): MachineReport {
  const distro = process.env.WSL_DISTRO_NAME;
  // The earlier version of the protocol requires these three.
  const earlier = { agents: { sync: agent.installed }, watcher: agent, sandboxes: [] };
  return {
    hostname: hostname(),
    os: process.platform,
    wsl: distro ? { distro } : undefined,
    capturedAt: Date.now(),
    agent,
    ...earlier,
    pairings: pairings.map(pairingReport),
    ports: pairings.flatMap(({ ports }) => ports),
  };
}

/** Upstream knows two addresses for a port, and refuses a whole list that has another. */
export function upstreamHost(host: string): string {
  return host === "::1" ? host : "127.0.0.1";
}

/** A sandbox refuses a whole report for one word that it does not know, even in another hub's pairing. */
export function forSandbox(report: MachineReport): MachineReport {
  const ports = report.ports.map((row) => ({
    ...row,
    host: upstreamHost(row.host),
    state: row.state === "local" ? "mirrored" : row.state,
  }));
  return { ...report, ports };
}

/** Earlier versions of the protocol also know no ignored port, and no untracked side of a conflict. */
export function forEarlierSandbox(report: MachineReport): MachineReport {
  const known = (change?: string): string | undefined => (change === "untracked" ? undefined : change);
  return forSandbox({
    ...report,
    pairings: report.pairings.map((pairing) => ({
      ...pairing,
      conflictedPaths: pairing.conflictedPaths?.map((conflict) => ({
        ...conflict,
        local: known(conflict.local),
        sandbox: known(conflict.sandbox),
      })),
    })),
    ports: report.ports.filter(({ state }) => state !== "ignored"),
  });
}

function pairingReport({ ports: _, ...status }: PairingStatus): PairingReport {
  const { localDir, switches, files } = status;
  const mirroring = switches.mirrorOff ? "off" : "on";
  if (localDir === undefined) return { ...status, mode: "mirror", mirroring };
  return {
    ...status,
    mode: "sync",
    mirroring,
    mutagenStatus: files?.holds.length ? "halted-on-root-emptied" : MUTAGEN_STATUS[files?.state ?? "disconnected"],
    backupStatus: files?.backup && (files.backup === "copying" ? "transitioning" : "watching"),
    paused: Boolean(switches.paused),
    conflicts: files && files.conflicts.length + (files.unlistedConflicts ?? 0),
    conflictedPaths: files?.conflicts.slice(0, MAX_CONFLICTED_PATHS).map(conflictReport),
  };
}

function conflictReport({ path, local, remote, nature }: Conflict): ConflictReport {
  return { path, local, sandbox: remote, nature: nature === "derived-leftover" ? nature : "both-edited" };
}
