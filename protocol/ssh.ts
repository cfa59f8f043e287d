// The SSH endpoint that a sandbox or a hub serves on a WebSocket, and what is asked there besides Mutagen's own work.
import * as z from "zod";
import { isRelativePath } from "./replica.ts";
import { versionSchema } from "./sync-files.ts";

/** One SSH connection on each socket, in binary messages. */
export const SSH_ROUTE = "/system/sync/ssh";
export const SSH_WORKSPACE = "/work";
/** Holds the git data of each repository, under its URI-encoded path in the workspace. */
export const SSH_REPOSITORIES = "/history/gits";
/** The name there of the workspace's own repository. */
export const ROOT_REPOSITORY = "root";

export const MUTAGEN_VERSION = "0.18.1";
/** Where Mutagen looks for its agent, from the login folder. */
export const MUTAGEN_AGENT = `.mutagen/agents/${MUTAGEN_VERSION}/mutagen-agent`;

/** A Towline hub has no shell. It takes this word and a request in JSON, and prints the answer in JSON. */
export const FOLDER_COMMAND = "towline-folder";

/** A watch prints one of these lines when it has started, and an empty line for each burst of changes. */
export const WATCH_LINES = { complete: "watching", incomplete: "out of watches" } as const;

const path = z.string().refine(isRelativePath, "not a path inside the folder");
const patterns = z.array(z.string().max(4096)).max(50_000);

export const folderRequestSchema = z.discriminatedUnion("verb", [
  z.object({ verb: z.literal(["identity", "describe"]) }),
  z.object({ verb: z.literal(["version", "discard", "clear"]), path }),
  z.object({ verb: z.literal("watch"), ignore: z.array(patterns).max(8), include: patterns }),
]);
export type FolderRequest = z.infer<typeof folderRequestSchema>;

export const folderAnswers = {
  identity: z.string().max(256),
  describe: z.object({ ignoreFile: patterns, hasState: z.boolean() }),
  version: versionSchema,
  done: z.null(),
};
export type FolderDescription = z.infer<typeof folderAnswers.describe>;
