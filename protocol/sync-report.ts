// What a machine says about its pairings: upstream's report, with more fields.
import * as z from "zod";
import { fileSyncStatusSchema } from "./sync-files.ts";

const text = z.string().max(8192);
export const portSchema = z.number().int().min(1).max(65_535);

export const pairingModeSchema = z.enum(["sync", "mirror"]);
/** `mirror` is ports alone. */
export type PairingMode = z.infer<typeof pairingModeSchema>;

const setterSchema = z.enum(["machine", "hub"]);
/** Who switched something off. A hub can switch back on only what a hub switched off. */
export type Setter = z.infer<typeof setterSchema>;

export const switchesSchema = z.looseObject({
  paused: setterSchema.optional(),
  mirrorOff: setterSchema.optional(),
  autohealOff: setterSchema.optional(),
  /** By port number. */
  ignoredPorts: z.record(z.string(), setterSchema).default(() => ({})),
});
export type Switches = z.infer<typeof switchesSchema>;

const conflictReportSchema = z.object({
  path: text,
  /** What each side did: `created`, `modified`, `deleted` or `untracked`. */
  local: text.optional(),
  sandbox: text.optional(),
  /** `derived-leftover` is build output that `clean` clears; `both-edited` needs `resolve`. */
  nature: text.optional(),
});
export type ConflictReport = z.infer<typeof conflictReportSchema>;

const repositoryReportSchema = z.object({
  /** Relative to the folder; empty for the folder itself. */
  path: text,
  branch: text,
  commit: text,
  /** Why the local clone is not at that commit. */
  refusal: text.optional(),
});
export type RepositoryReport = z.infer<typeof repositoryReportSchema>;

export const pairingReportSchema = z.object({
  sandboxId: text,
  mode: pairingModeSchema,
  localDir: text.optional(),
  mirroring: z.enum(["on", "off"]).optional(),
  /** The state of file sync in Mutagen's words, whichever engine runs. */
  mutagenStatus: text.optional(),
  backupStatus: text.optional(),
  paused: z.boolean().optional(),
  conflicts: z.number().optional(),
  /** A hub is sent the first few; `conflicts` counts them all. */
  conflictedPaths: z.array(conflictReportSchema).optional(),

  engine: text.optional(),
  switches: switchesSchema.optional(),
  /** The engine's own account. Absent for ports alone, and from another agent than Towline's. */
  files: fileSyncStatusSchema.optional(),
  repositories: z.array(repositoryReportSchema).optional(),
});
export type PairingReport = z.infer<typeof pairingReportSchema>;

export const portReportSchema = z.object({
  port: portSchema,
  /** The address that the server bound in the workspace. */
  host: text,
  sandboxId: text,
  /** `local`: the hub is on that computer, so the server already answers on its localhost. */
  state: z.enum(["mirrored", "held-by-sandbox", "busy", "ignored", "local"]),
  /** The other pairing, or the program that has the port. */
  heldBy: text.optional(),
  command: text.optional(),
});
export type PortReport = z.infer<typeof portReportSchema>;

export const machineReportSchema = z.object({
  hostname: text,
  os: text,
  wsl: z.object({ distro: text }).optional(),
  capturedAt: z.number(),
  /** The earlier version of the protocol has `watcher` in its place. */
  agent: z
    .object({
      running: z.boolean(),
      pid: z.number().optional(),
      installed: text.optional(),
      build: text.optional(),
      lastTickAt: z.number().optional(),
    })
    .optional(),
  pairings: z.array(pairingReportSchema),
  ports: z.array(portReportSchema),
});
export type MachineReport = z.infer<typeof machineReportSchema>;
