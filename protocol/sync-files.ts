// What file sync reports, whichever engine runs it. Paths are relative to the synced folder, with `/` between names.
import * as z from "zod";

/** `local` is the machine's folder, `remote` the hub's workspace. */
export const sideSchema = z.enum(["local", "remote"]);
export type Side = z.infer<typeof sideSchema>;

export const otherSide = (side: Side): Side => (side === "local" ? "remote" : "local");

/** What one side did to a path since both last agreed. `untracked`: it holds only what sync ignores. */
const changeSchema = z.enum(["created", "modified", "deleted", "untracked"]);

export const conflictSchema = z.object({
  path: z.string(),
  local: changeSchema,
  remote: changeSchema,
  /**
   * `both-edited`: two real copies. `kinds-differ`: a file, folder or link against another kind.
   * `derived-leftover`: only build output keeps a deleted folder, and `clean` clears it.
   * `ignored-content`: something ignored that cannot be rebuilt, such as a repository, keeps a deleted folder.
   */
  nature: z.enum(["both-edited", "kinds-differ", "derived-leftover", "ignored-content"]),
});
export type Conflict = z.infer<typeof conflictSchema>;

/** A path that cannot be synced for now. The message names the cause and the remedy; an empty path is the folder itself. */
export const fileProblemSchema = z.object({ side: sideSchema, path: z.string(), message: z.string() });
export type FileProblem = z.infer<typeof fileProblemSchema>;

/** Deletions that wait for `confirm` or `refill`. */
export const holdSchema = z.object({
  /** The side that would lose files, and so the only one that can confirm. */
  side: sideSchema,
  /** What happened on the other side: most files were deleted, or the folder is empty or is another one. */
  reason: z.enum(["mass-deletion", "emptied", "replaced"]),
  files: z.number(),
  totalFiles: z.number(),
  /** The first few paths. */
  examples: z.array(z.string()),
  /** Set where the machine confirms for the workspace too, as under Mutagen. */
  byMachine: z.boolean().optional(),
});
export type Hold = z.infer<typeof holdSchema>;

export const progressSchema = z.object({
  files: z.number(),
  totalFiles: z.number(),
  bytes: z.number(),
  totalBytes: z.number(),
  bytesPerSecond: z.number(),
  secondsLeft: z.number().optional(),
});
export type Progress = z.infer<typeof progressSchema>;

export const fileSyncStatusSchema = z.object({
  /** `watching` is connected with nothing to transfer; it is healthy only with no conflict, problem or hold. */
  state: z.enum(["disconnected", "scanning", "syncing", "watching", "paused"]),
  /** Why it is disconnected. */
  detail: z.string().optional(),
  /** The files and links that both sides agree on. */
  files: z.number(),
  lastSyncedAt: z.number().optional(),
  /** Present while a transfer runs. */
  progress: progressSchema.optional(),
  conflicts: z.array(conflictSchema),
  /** Conflicts beyond those listed, where the engine lists only the first few. */
  unlistedConflicts: z.number().optional(),
  problems: z.array(fileProblemSchema),
  holds: z.array(holdSchema),
  /** The one-way backup of the workspace's state folder, where the workspace has one. */
  backup: z.enum(["copying", "current", "incomplete"]).optional(),
});
export type FileSyncStatus = z.infer<typeof fileSyncStatusSchema>;

export const trashedSchema = z.object({
  id: z.string(),
  path: z.string(),
  at: z.number(),
  reason: z.enum(["overwritten", "deleted", "conflict", "residue", "restored-over"]),
  kind: z.enum(["file", "link", "folder"]),
  size: z.number(),
});
export type Trashed = z.infer<typeof trashedSchema>;

export const trashEntrySchema = trashedSchema.extend({ side: sideSchema });
export type TrashEntry = z.infer<typeof trashEntrySchema>;

/**
 * What to bring back, under `path` if one is given: the one entry with this `id`; each path as it was at the time
 * `since`; or with neither, each path's newest entry.
 */
export const restoreRequestSchema = z.object({
  path: z.string().optional(),
  since: z.number().optional(),
  id: z.string().optional(),
});
export type RestoreRequest = z.infer<typeof restoreRequestSchema>;

/** One side of a conflict. A file has `text` unless it is binary or over 1 MiB; a link's `text` is its target. */
export const versionSchema = z.object({
  kind: z.enum(["file", "link", "folder", "absent"]),
  size: z.number().optional(),
  modifiedAt: z.number().optional(),
  text: z.string().optional(),
});
export type Version = z.infer<typeof versionSchema>;
