// The git state and the files of a session's folder, as both the API and a machine speak of them.
import * as z from "zod";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;
export const MAX_DIFF_BYTES = 4 * 1024 * 1024;
export const MAX_LISTED = 5000;
/** In any script, this fits the 128 KiB that Linux allows one argument. */
export const MAX_PROMPT_LENGTH = 32_000;

const pathSchema = z
  .string()
  .max(4096)
  .refine((text) => !text.includes("\0"), "A path has no NUL");
export const revisionSchema = z.string().trim().min(1).max(200);

export const worktreeSchema = z.object({
  name: z.string(),
  path: z.string(),
  branch: z.string(),
  /** The checkout that it was made from, which the machine's roots must hold. */
  repository: z.string(),
  /** The folder that holds the repository's objects and refs. */
  gitFolder: z.string(),
  /** The commit at which the branch began. */
  base: z.string(),
  /** The branch that this commit was taken from. */
  baseBranch: z.string().optional(),
  created: z.number(),
});
export type Worktree = z.infer<typeof worktreeSchema>;

export const removalSchema = z.object({
  removed: z.boolean(),
  /** What became of the folder and the branch, in words. */
  message: z.string(),
});
export type Removal = z.infer<typeof removalSchema>;

export const projectReferenceSchema = z.object({
  id: z.string().regex(/^[0-9a-f]{32}$/),
  name: z.string().max(64),
});
export type ProjectReference = z.infer<typeof projectReferenceSchema>;

/** A machine that runs a session of a project dials this, with the project's id after it. */
export const CONTEXT_ROUTE = "/system/projects/context";

const changeSchema = z.enum(["added", "modified", "deleted", "renamed", "untracked", "conflicted"]);
export type Change = z.infer<typeof changeSchema>;

export const gitStatusSchema = z.object({
  /** Absent on a detached HEAD. */
  branch: z.string().optional(),
  /** Absent before the first commit. */
  head: z.string().optional(),
  /** What `ahead` and `behind` count from: a worktree's base, or else the upstream. */
  against: z.string().optional(),
  ahead: z.number(),
  behind: z.number(),
  /** Paths start at the top of the repository. */
  files: z.array(
    z.object({
      path: z.string(),
      from: z.string().optional(),
      staged: changeSchema.optional(),
      unstaged: changeSchema.optional(),
    }),
  ),
  /** How many files have changes, listed or not. */
  total: z.number(),
});
export type GitStatus = z.infer<typeof gitStatusSchema>;

export const diffRequestSchema = z.object({
  /** `all` is `uncommitted`, and in a worktree its commits too. All but `staged` show untracked files. */
  of: z.enum(["all", "uncommitted", "staged", "unstaged"]).default("all"),
  paths: z.array(pathSchema.min(1)).max(100).default([]),
});
export type DiffRequest = z.infer<typeof diffRequestSchema>;
export const diffSchema = z.object({ patch: z.string(), truncated: z.boolean() });
export type Diff = z.infer<typeof diffSchema>;

export const stageRequestSchema = z.object({
  /** Files or folders. None means every change. */
  paths: z.array(pathSchema.min(1)).max(MAX_LISTED).default([]),
});
export const commitRequestSchema = z.object({
  message: z.string().trim().min(1, "A commit needs a message").max(MAX_PROMPT_LENGTH),
  /** Stage every change first. */
  all: z.boolean().default(false),
});
export const committedSchema = z.object({ commit: z.string() });

export const listRequestSchema = z.object({ path: pathSchema.default("."), offset: z.int().min(0).default(0) });
export const listingSchema = z.object({
  entries: z.array(
    z.object({
      name: z.string(),
      kind: z.enum(["file", "directory", "link", "other"]),
      size: z.number(),
      modified: z.number(),
    }),
  ),
  total: z.number(),
});
export type Listing = z.infer<typeof listingSchema>;

export const readRequestSchema = z.object({
  path: pathSchema.min(1),
  encoding: z.enum(["text", "base64"]).default("text"),
});
export type ReadRequest = z.infer<typeof readRequestSchema>;
export const versionedSchema = z.object({
  /** The SHA-256 of the file's bytes. */
  version: z.string(),
});
export const contentSchema = versionedSchema.extend({ content: z.string() });

/** Write only while the file has this version. An empty one means that there is no such file yet. */
export const expectedVersion = z.string().max(64).optional();
export const writeRequestSchema = readRequestSchema.extend({
  content: z.string().max(2 * MAX_FILE_BYTES),
  version: expectedVersion,
});
export type WriteRequest = z.infer<typeof writeRequestSchema>;
