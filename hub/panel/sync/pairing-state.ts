import type { HubPairing } from "../../../protocol/api/sync.ts";
import type { SyncCommand } from "../../../protocol/sync-commands.ts";
import type { Setter } from "../../../protocol/sync-report.ts";
import { count } from "../ui/format.ts";
import type { Tone } from "../ui/parts.tsx";

export function conflictCount({ report }: HubPairing): number {
  const { conflicts = [], unlistedConflicts = 0 } = report?.files ?? {};
  return Math.max(report?.conflicts ?? 0, conflicts.length + unlistedConflicts);
}

export function needsDecision(pairing: HubPairing): boolean {
  return conflictCount(pairing) > 0 || Boolean(pairing.report?.files?.holds.length);
}

/** A pairing in a word or two. What nothing can vouch for never reads as in sync. */
export function pairingLook(pairing: HubPairing): { tone: Tone; label: string } {
  const { online, mode, report } = pairing;
  if (!online) return { tone: "idle", label: "Offline" };
  if (!report) return { tone: "busy", label: "Connecting" };
  if (mode === "mirror")
    return report.mirroring === "off"
      ? { tone: "idle", label: "Mirroring is off" }
      : { tone: "good", label: "Connected" };
  const { files, paused, mutagenStatus } = report;
  if (paused || files?.state === "paused") return { tone: "idle", label: "Paused" };
  if (files?.state === "disconnected") return { tone: "bad", label: "Files are not syncing" };
  if (files?.holds.length) return { tone: "warn", label: "Deletions held" };
  if (conflictCount(pairing) > 0) return { tone: "warn", label: count(conflictCount(pairing), "conflict") };
  if (!files) return { tone: "idle", label: mutagenStatus ?? "Connecting" };
  if (files.state !== "watching") return { tone: "busy", label: files.state === "scanning" ? "Scanning" : "Syncing" };
  if (files.problems.length > 0) return { tone: "warn", label: count(files.problems.length, "problem") };
  return { tone: "good", label: "In sync" };
}

export interface SyncSwitch {
  name: string;
  meaning: string;
  appliesTo(pairing: HubPairing): boolean;
  /** Who switched it off, if it is off. Only the machine can undo its own choice. */
  offBy(pairing: HubPairing): Setter | undefined;
  command(on: boolean): SyncCommand;
  /** What switches it back on, on the machine. */
  localCommand: string;
}

const syncsFiles = ({ mode }: HubPairing): boolean => mode === "sync";

export const SWITCHES: SyncSwitch[] = [
  {
    name: "File syncing",
    meaning: "Keeps the folder and the workspace the same.",
    appliesTo: syncsFiles,
    offBy: ({ report }) => report?.switches?.paused ?? (report?.paused ? "machine" : undefined),
    command: (on) => ({ verb: on ? "resume" : "pause" }),
    localCommand: "towline sync resume",
  },
  {
    name: "Port mirroring",
    meaning: "Opens the workspace's servers on that computer's localhost.",
    appliesTo: () => true,
    offBy: ({ report }) => report?.switches?.mirrorOff ?? (report?.mirroring === "off" ? "machine" : undefined),
    command: (on) => ({ verb: "mirror", on }),
    localCommand: "towline sync mirror on",
  },
  {
    name: "Autoheal",
    meaning: "Clears build output when nothing else keeps a deleted folder.",
    appliesTo: (pairing) => syncsFiles(pairing) && pairing.report?.switches !== undefined,
    offBy: ({ report }) => report?.switches?.autohealOff,
    command: (on) => ({ verb: "autoheal", on }),
    localCommand: "towline sync autoheal on",
  },
];
