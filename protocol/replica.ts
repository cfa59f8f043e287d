// What the two ends of a native file sync say to each other. docs/sync-engine.md describes the frames.
import * as z from "zod";
import { holdSchema, trashedSchema, versionSchema } from "./sync-files.ts";

/** The workspace, and the state folder inside it that is backed up one way. */
export const REPLICA_ROUTES = { workspace: "/system/sync/replica", backup: "/system/sync/backup" } as const;
export const REPLICA_VERSION = 1;

/** The most files, folders and links in one synced folder. */
export const MAX_ENTRIES = 2_000_000;
export const MAX_BATCH_BYTES = 8 * 1024 * 1024;
const MAX_BATCH_OPERATIONS = 4096;
const MAX_PATH_LENGTH = 4096;

/** Whether a path stays inside its folder: it is not empty or absolute, and has no NUL and no dot segment. */
export function isRelativePath(path: string): boolean {
  return path.length <= MAX_PATH_LENGTH && !path.includes("\0") && !/(?:^|\/)\.{0,2}(?:\/|$)/.test(path);
}

const path = z.string().refine(isRelativePath, "not a path inside the folder");
const folder = z.string().refine((text) => text === "" || isRelativePath(text), "not a path inside the folder");
const name = z.string().refine((text) => !text.includes("/") && isRelativePath(text), "not a name");
const entry = z.string().regex(/^(?:[dirp]|[fx][\w-]{43}(?:0|[1-9]\d{0,14})|[l!][^\0]{1,4096})$/);
const count = z.int().nonnegative();
const data = z.instanceof(Uint8Array<ArrayBufferLike>);
const nothing = z.object({});

const changesSchema = z.array(z.tuple([folder, z.array(z.tuple([name, entry.nullable()]))]));
/** New entries in the order in which they came about, in runs that share a folder. `null` is a deletion. */
export type Changes = z.infer<typeof changesSchema>;

const operationSchema = z.object({
  path,
  /** What must be there now. */
  old: entry.optional(),
  /** What is there afterwards. */
  entry: entry.optional(),
  /** A file on the receiver that holds `entry`, and is renamed. */
  from: path.optional(),
  /** Whether only its owner may read the sender's file. */
  private: z.boolean().optional(),
  reason: z.enum(["conflict", "residue"]).optional(),
});
export type Operation = z.infer<typeof operationSchema>;

const patterns = z.array(z.string().max(MAX_PATH_LENGTH)).max(20_000);
const rulesSchema = z.object({
  /** Lists in gitignore syntax. A `!` undoes only a pattern of its own list. */
  ignore: z.array(patterns).max(8),
  /** Patterns that sync whatever the lists say. */
  include: patterns,
});
export type Rules = z.infer<typeof rulesSchema>;

const descriptionSchema = z.object({
  /** Differs when the folder is replaced by another. */
  identity: z.string().max(256),
  /** Why the folder cannot be synced at all. */
  problem: z.string().max(MAX_PATH_LENGTH).optional(),
  /** The patterns in its `.towlineignore`. */
  ignoreFile: patterns,
  /** Whether its disk keeps no executable bit. */
  modeless: z.boolean(),
});
export type Description = z.infer<typeof descriptionSchema>;

const files = z.array(z.tuple([path, entry])).max(MAX_BATCH_OPERATIONS);
export type Files = z.infer<typeof files>;
/** The files' contents end to end, and the positions of the files that are private. */
const contents = z.object({ data, private: z.array(count) });
export type Contents = z.infer<typeof contents>;

const call = <Input, Output>(input: Input, output: Output) => ({ input, output });

/** What the end that decides asks of the end that serves a folder. */
export const replicaCalls = {
  describe: call(z.object({ version: z.int(), compress: z.boolean() }), descriptionSchema),
  open: call(z.object({ rules: rulesSchema, known: z.array(z.string()) }), nothing),
  rescan: call(nothing, nothing),
  recheck: call(z.object({ paths: z.array(path).max(MAX_BATCH_OPERATIONS) }), nothing),
  read: call(z.object({ files }), contents),
  apply: call(
    z.object({ operations: z.array(operationSchema).max(MAX_BATCH_OPERATIONS), data }),
    z.object({ failures: z.array(z.tuple([count, z.string().max(2 * MAX_PATH_LENGTH)])) }),
  ),
  digests: call(z.object({ path, entry }), z.object({ data, private: z.boolean() })),
  stage: call(z.object({ path, entry, data }), z.object({ missing: z.array(count) })),
  readBlock: call(z.object({ path, entry, index: count }), z.object({ data })),
  writeBlock: call(z.object({ path, index: count, data }), nothing),
  version: call(z.object({ path }), versionSchema),
  history: call(z.object({ path: folder }), z.object({ entries: z.array(trashedSchema) })),
  restore: call(
    z.object({ ids: z.array(z.string()), onlyMissing: z.boolean() }),
    z.object({ restored: z.array(trashedSchema), failures: z.array(z.string()) }),
  ),
  holds: call(z.object({ holds: z.array(holdSchema).max(2) }), nothing),
};

/** What the end that serves a folder tells, or asks of, the end that decides. */
export const driverCalls = {
  /** Part of the answer to `open`: the children of the folders that were not known. */
  listing: call(z.object({ changes: changesSchema, last: z.boolean() }), nothing),
  /** A small edit brings its content along, which saves a round trip. */
  changes: call(
    z.object({ changes: changesSchema, scanning: z.boolean(), more: z.boolean(), files, ...contents.partial().shape }),
    nothing,
  ),
  /** Something that does not stop the sync, but that the user should mend. */
  notice: call(z.object({ message: z.string().max(MAX_PATH_LENGTH).optional() }), nothing),
  /** The folder has vanished or been replaced. */
  lost: call(nothing, nothing),
  confirm: call(nothing, z.object({ files: count })),
};
