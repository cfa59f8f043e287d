// How a session changes machine. The hub directs both machines over their sessions sockets, and joins a line from each,
// on which the destination asks the source for files. docs/moving.md describes the steps.
import { eventIterator, oc } from "@orpc/contract";
import * as z from "zod";
import { includeSchema, landingSchema, luggageSchema, moveIdSchema, pathTextSchema } from "./api/moves.ts";
import { sessionIdSchema, startSchema } from "./api/sessions.ts";
import { isRelativePath, MAX_BATCH_BYTES, replicaCalls } from "./replica.ts";
import { projectReferenceSchema } from "./session-work.ts";
import { progressSchema } from "./sync-files.ts";

export const MOVE_LINE_ROUTE = "/system/sessions/move/:line";
export const LINE_OPTIONS = {
  maxPayload: 4 * MAX_BATCH_BYTES,
  perMessageDeflate: { zlibDeflateOptions: { level: 1 } },
};
/** The code of an error after which the same step may well succeed. */
export const INTERRUPTED = "SERVICE_UNAVAILABLE";
export const LISTING_PAGE = 4096;

const folderSchema = z.string().refine((text) => text === "" || isRelativePath(text), "not a path inside the folder");
const setting = z.string().max(1024).optional();

/** All that the destination is told of a session. None of it is a command, an environment or a place to write. */
export const passportSchema = startSchema.pick({ kind: true, name: true, cols: true, rows: true, caps: true }).extend({
  created: z.number(),
  startedBy: z.string().max(200),
  conversation: z.guid(),
  project: projectReferenceSchema.optional(),
  /** Where the session runs within the folder that moves. */
  within: folderSchema,
  /** The known agent whose own files travel. */
  agent: z.string().max(64).optional(),
  /** Present for an ACP session. */
  memory: z.object({ conversation: setting, mode: setting, model: setting }).optional(),
});
export type Passport = z.infer<typeof passportSchema>;

export const surveySchema = luggageSchema.extend({
  passport: passportSchema,
  /** The folder as it may be called on another machine: from `~` when it is in the home folder. */
  portablePath: pathTextSchema,
});
export type Survey = z.infer<typeof surveySchema>;

export const receiptSchema = z.object({ progress: progressSchema, sent: z.number().nonnegative() });
export type Receipt = z.infer<typeof receiptSchema>;

const about = z.object({ id: sessionIdSchema, by: z.string().max(200) });
const step = about.extend({ move: moveIdSchema });
const line = z.string().regex(/^[0-9a-f]{32}$/);
const generation = z.int().positive();

/** Each of these may be called again after a crash, to the same effect. */
export const moveHostContract = {
  survey: oc.input(about.extend({ include: includeSchema })).output(surveySchema),
  /** Opens the source's end of a line. */
  serve: oc.input(step.extend({ line, include: includeSchema })),
  /**
   * Ends the program of an idle session, which stays stopped until the hub's word. False while it is at work, and
   * while its journal has events past the hub's place in it.
   */
  hold: oc.input(step.extend({ journal: z.object({ segment: z.int(), offset: z.int() }) })).output(z.boolean()),
  /** Starts the session again where it was held. */
  resume: oc.input(step),
  /** Gives up a copy of the session that is older than this generation. */
  standDown: oc.input(about.extend({ generation })),

  check: oc.input(about.extend({ survey: surveySchema, dir: pathTextSchema.optional() })).output(landingSchema),
  /** Fetches what it lacks. A `final` pass ends only when it has all of a session that is held. */
  receive: oc
    .input(step.extend({ line, dir: pathTextSchema, final: z.boolean() }))
    .output(eventIterator(receiptSchema)),
  /** Takes a piece of the transcript, for an agent that cannot take up its own conversation. */
  brief: oc.input(step.extend({ text: z.string(), first: z.boolean() })),
  activate: oc.input(step.extend({ generation })),
  /** Drops what was received, so that it can never be activated. False when it has been already. */
  discard: oc.input(step.extend({ generation })).output(z.boolean()),
};

const settingsSchema = z.array(z.tuple([z.string().max(4096), z.string().max(65_536)])).max(100_000);
export type GitSettings = z.infer<typeof settingsSchema>;

const manifestSchema = z.object({
  passport: passportSchema,
  /** The move for which the session is held. */
  held: moveIdSchema.optional(),
  /** Each repository's folder, with the part of its config that travels. */
  repositories: z.array(z.tuple([folderSchema, settingsSchema])).max(10_000),
  /** Whether only its owner may enter the folder. */
  private: z.boolean(),
  entries: z.int().nonnegative(),
  /** Of the whole listing. */
  digest: z.string().max(100),
});
export type Manifest = z.infer<typeof manifestSchema>;

const { read, digests, readBlock } = replicaCalls;

/** What the destination may ask of the source. Nothing on a line writes to the source. */
export const lineCalls = {
  /** Looks at the disk again. */
  manifest: { input: z.object({}), output: manifestSchema },
  /** A page of the paths with their entries, each folder directly before what it holds. */
  listing: { input: z.object({ from: z.int().nonnegative() }), output: read.input },
  read,
  digests,
  readBlock,
};
