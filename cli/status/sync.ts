import { machineReport } from "../../ipc/machine-report.ts";
import type { PairingStatus, SyncStatus } from "../../ipc/sync.ts";
import { plural, printable } from "../../platform/text.ts";
import type { Conflict, FileSyncStatus } from "../../protocol/sync-files.ts";
import type { PortReport, RepositoryReport } from "../../protocol/sync-report.ts";
import { describeConnection, type Section } from "./section.ts";
import { pairingProblems } from "./sync-problems.ts";

export const syncSection: Section<SyncStatus> = {
  empty: { pairings: [], problems: [] },
  json({ pairings }, { running, pid, installed, build }) {
    const lastTickAt = pairings.some(({ connection }) => connection) ? Date.now() : undefined;
    return machineReport(pairings, { running, pid, installed, build, lastTickAt });
  },
  lines: ({ pairings }) => pairings.flatMap(pairingLines),
  summary({ pairings }) {
    if (pairings.length === 0) return undefined;
    const open = pairings.filter(({ connection }) => connection?.state === "open").length;
    const paused = pairings.filter(({ switches }) => switches.paused).length;
    return `${open} of ${plural(pairings.length, "pairing")} connected${paused > 0 ? ` (${paused} paused)` : ""}`;
  },
  problems: ({ pairings }) => pairings.flatMap(pairingProblems),
};

const NATURES: Record<Conflict["nature"], string> = {
  "both-edited": "two real copies",
  "kinds-differ": "not the same kind of thing",
  "derived-leftover": "only build output keeps it",
  "ignored-content": "something ignored that cannot be rebuilt keeps it",
};

function pairingLines(pairing: PairingStatus): string[] {
  const { sandboxId, connection, disabled, localDir, files, switches, ports, repositories } = pairing;
  const folder = switches.paused ? `PAUSED${byHub(switches.paused)}` : files ? describeFiles(files) : "NOT syncing";
  const unlisted = Object.keys(switches.ignoredPorts).filter((port) => !ports.some((row) => row.port === Number(port)));
  return [
    `Pairing ${sandboxId}: ${describeConnection(connection, disabled).replace(/^linked/, "paired")}`,
    localDir === undefined ? "  ports only" : `  ${localDir}: ${folder}`,
    ...(files?.conflicts ?? []).map(
      ({ path, local, remote, nature }) =>
        `    conflict: ${path} (${local} here, ${remote} in the workspace; ${NATURES[nature]})`,
    ),
    ...(files?.backup ? [`  backup of the workspace's state: ${files.backup}`] : []),
    ...(switches.autohealOff ? [`  autoheal: off${byHub(switches.autohealOff)}`] : []),
    ...repositories.map(repositoryLine),
    ...(switches.mirrorOff ? [`  port mirroring: off${byHub(switches.mirrorOff)}`] : []),
    ...ports.map((row) => `  port ${row.port}${row.command ? ` (${row.command})` : ""}: ${describePort(row)}`),
    ...unlisted.map((port) => `  port ${port}: ignored`),
  ].map(printable);
}

const byHub = (setter: string): string => (setter === "hub" ? " (by the hub)" : "");

export function describeFiles(status: FileSyncStatus): string {
  const { state, files, progress, conflicts, unlistedConflicts = 0, problems, holds } = status;
  if (state === "paused") return "PAUSED";
  if (state === "disconnected") return "NOT syncing";
  if (state !== "watching")
    return progress ? `${state}, ${progress.files} of ${plural(progress.totalFiles, "file")}` : state;
  const troubles = [
    holds.length > 0 && "deletions HELD",
    conflicts.length > 0 && plural(conflicts.length + unlistedConflicts, "conflict"),
    problems.length > 0 && plural(problems.length, "problem"),
  ].filter(Boolean);
  return `${troubles.join(", ") || "in sync"}, ${plural(files, "file")}`;
}

function repositoryLine({ path, branch, commit, refusal }: RepositoryReport): string {
  const place = `${branch || "HEAD"} at ${commit.slice(0, 8)}`;
  return `  git ${path || "."}: ${refusal ? `NOT following ${place}: ${refusal}` : place}`;
}

function describePort({ state, port, heldBy }: PortReport): string {
  if (state === "mirrored") return `mirrored at localhost:${port}`;
  if (state === "local") return "already on this computer";
  if (state === "ignored") return state;
  return `NOT mirrored, held by ${state === "busy" ? "" : "the pairing "}${heldBy}`;
}
