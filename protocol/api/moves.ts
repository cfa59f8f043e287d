import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import { progressSchema } from "../sync-files.ts";
import { forOwner, forViewer } from "./access.ts";
import { sessionIdSchema } from "./sessions.ts";

export const MAX_STAYING_SHOWN = 200;

export const moveIdSchema = z.string().regex(/^[0-9a-f]{16}$/);
export const pathTextSchema = z.string().max(4096);
/** Patterns in gitignore syntax for what would otherwise stay behind. */
export const includeSchema = z.array(z.string().trim().min(1).max(1024)).max(1000);
export const notesSchema = z.array(z.string().max(8192)).max(100);

/** What a session would take along. */
export const luggageSchema = z.object({
  /** The folder that moves: the session's own, or the top of its repository. */
  folder: pathTextSchema,
  files: z.int().nonnegative(),
  bytes: z.int().nonnegative(),
  /** The first of what stays behind. Each `pattern` would include just that. */
  staying: z
    .array(z.object({ path: pathTextSchema, reason: z.string().max(200), pattern: z.string().max(8192) }))
    .max(MAX_STAYING_SHOWN),
  stayingCount: z.int().nonnegative(),
  /** `native` is the agent's own record of it. With `transcript`, a new conversation is handed the hub's. */
  conversation: z.enum(["native", "transcript", "none"]),
  notes: notesSchema,
});
export type Luggage = z.infer<typeof luggageSchema>;

export const landingSchema = z.object({
  dir: pathTextSchema,
  /** Whether that is the folder which the session once left, and is brought up to date. */
  returns: z.boolean(),
  notes: notesSchema,
});
export type Landing = z.infer<typeof landingSchema>;

export const previewSchema = luggageSchema.extend({
  ...landingSchema.shape,
  notes: z.array(z.string()),
  session: sessionIdSchema,
  from: z.string(),
  to: z.string(),
});
export type MovePreview = z.infer<typeof previewSchema>;

/** The session runs on through `copying` and `waiting`. From `switching` on, it belongs to the destination. */
export const MOVE_STEPS = ["copying", "waiting", "finishing", "switching", "done", "failed", "cancelled"] as const;
export type MoveStep = (typeof MOVE_STEPS)[number];

export const moveSchema = z.object({
  id: moveIdSchema,
  session: sessionIdSchema,
  from: z.string(),
  to: z.string(),
  dir: z.string(),
  include: z.array(z.string()),
  /** The generation that the session has once it has moved. */
  generation: z.number(),
  step: z.enum(MOVE_STEPS),
  by: z.string(),
  started: z.number(),
  progress: progressSchema.optional(),
  /** The bytes of files that have crossed the network. */
  sent: z.number(),
  /** Why it failed, or what it is waiting for. */
  problem: z.string().optional(),
});
export type Move = z.infer<typeof moveSchema>;

const session = z.string().trim().min(1).max(100);
const wishSchema = z.object({
  /** A session's id, a start of it that is unique, or its name. */
  session,
  to: machineNameSchema,
  /** A new or empty folder there. A relative path starts at the machine's first root. */
  dir: pathTextSchema.optional(),
  include: includeSchema.default([]),
});
export type MoveWish = z.infer<typeof wishSchema>;

/** Changes are announced as the family `move`. */
export const moveFamilies = {
  move: {
    /** Checks both machines, and changes nothing. */
    preview: forOwner.input(wishSchema).output(previewSchema),
    /** The hub carries it through, whatever becomes of the caller. */
    start: forOwner.input(wishSchema).output(moveSchema),
    /** Each session's latest move. */
    list: forViewer.output(z.array(moveSchema)),
    cancel: forOwner.input(z.object({ session })).output(moveSchema),
  },
};
