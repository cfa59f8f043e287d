import * as z from "zod";
import { MAX_ATTACHMENTS } from "../agent-limits.ts";
import { agentStatusSchema, choiceIdSchema, sentSchema, uploadSchema } from "../agent-status.ts";
import { machineNameSchema } from "../enrolment.ts";
import { capsSchema, fenceSchema, fleetOfferSchema, placementSchema, wantedLabelsSchema } from "../fleet.ts";
import { projectReferenceSchema, removalSchema, revisionSchema, worktreeSchema } from "../session-work.ts";
import { MAX_SIZE, MIN_SIZE } from "../terminal.ts";
import { forOwner, forViewer } from "./access.ts";

export const MAX_SEND_LENGTH = 4 * 1024 * 1024;

export const sessionIdSchema = z.string().regex(/^[0-9a-f]{16}$/, "A session's id is 16 hexadecimal digits");
export const kindNameSchema = z
  .string()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u,
    "A kind's name is up to 64 letters, digits, dots, hyphens and underscores",
  );

/** `offline` means that nothing can vouch for the session: it may well be running. */
export const SESSION_STATES = ["working", "idle", "attention", "moving", "ended", "offline"] as const;
export type SessionState = (typeof SESSION_STATES)[number];

export const endingSchema = z.object({
  at: z.number(),
  /** In words, such as "exited with code 1" or "stopped by owner". */
  reason: z.string(),
  code: z.number().optional(),
});
export type Ending = z.infer<typeof endingSchema>;

export const sessionSchema = z.object({
  id: sessionIdSchema,
  machine: z.string(),
  kind: z.string(),
  dir: z.string(),
  worktree: worktreeSchema.optional(),
  project: projectReferenceSchema.optional(),
  name: z.string().optional(),
  state: z.enum(SESSION_STATES),
  created: z.number(),
  /** The name of the token that started it. */
  startedBy: z.string(),
  /** When it was started again after a reboot, on a new terminal. */
  restored: z.number().optional(),
  /** How often it has changed machine. */
  generation: z.int().optional(),
  /** The move for which its program is stopped. */
  moving: z.string().optional(),
  /** Whether it speaks ACP, and so has a transcript in place of a terminal. */
  acp: z.boolean().optional(),
  agent: agentStatusSchema.optional(),
  pid: z.number().optional(),
  /** The title that the program gave its terminal. Like all output, it is never stored. */
  title: z.string().optional(),
  /** What the program said when it asked for attention. */
  notice: z.string().optional(),
  viewers: z.array(z.object({ name: z.string(), canType: z.boolean(), inControl: z.boolean() })),
  /** Absent when it has neither a cgroup nor confinement. */
  fence: fenceSchema.optional(),
  ending: endingSchema.optional(),
});
export type Session = z.infer<typeof sessionSchema>;

export const kindSchema = z.object({
  name: z.string(),
  /** Such as "Claude Code". */
  title: z.string(),
  acp: z.boolean().optional(),
  available: z.boolean(),
  version: z.string().optional(),
  /** Whether a restored session takes its conversation up again. */
  resumes: z.boolean(),
  /** Why it is not available, with the folders that were searched. */
  problem: z.string().optional(),
});
export type Kind = z.infer<typeof kindSchema>;

/** What a machine offers to sessions. */
export const sessionHostSchema = z.object({
  machine: z.string(),
  /** Whether a session can be started there now. */
  ready: z.boolean(),
  /** Why not, with the remedy. */
  problem: z.string().optional(),
  kinds: z.array(kindSchema),
  /** The folders within which a session may start. */
  roots: z.array(z.string()),
  /** The most sessions that this hub may run there at once. */
  limit: z.number().optional(),
  fleet: fleetOfferSchema.optional(),
});
export type SessionHost = z.infer<typeof sessionHostSchema>;

export const startSchema = z.object({
  kind: kindNameSchema,
  /** A relative path starts at the machine's first root, which is also the default. */
  dir: z.string().max(4096).optional(),
  name: z.string().trim().min(1).max(100).optional(),
  /** The session is refused where one of these cannot be enforced. */
  caps: capsSchema.optional(),
  /** Work in a new git worktree of the folder's repository, on a new `branch` that begins at `base`, by default HEAD. */
  worktree: z.boolean().optional(),
  branch: revisionSchema.optional(),
  base: revisionSchema.optional(),
  /** A project's name or id. */
  project: z.string().trim().min(1).max(100).optional(),
  cols: z.number().int().min(MIN_SIZE.cols).max(MAX_SIZE.cols).optional(),
  rows: z.number().int().min(MIN_SIZE.rows).max(MAX_SIZE.rows).optional(),
  /** For an ACP kind. The session fails to start when the agent does not take its mode or model. */
  mode: choiceIdSchema.optional(),
  model: choiceIdSchema.optional(),
  /** An ACP session's first message. */
  prompt: z.string().min(1).max(MAX_SEND_LENGTH).optional(),
});

export const sendSchema = z.object({
  text: z.string().max(MAX_SEND_LENGTH),
  /** Press Enter after the text. */
  enter: z.boolean().default(true),
  /** A terminal is typed their paths. */
  attachments: z.array(uploadSchema).max(MAX_ATTACHMENTS).optional(),
  /** Cancel an ACP session's turn, and go before its queue. */
  interrupt: z.boolean().optional(),
  /** The id to give an ACP message. One that is sent again with the same id is taken once. */
  message: choiceIdSchema.optional(),
});

/** A session's id, a start of it that is unique, or its name. */
export const chosenSession = z.object({ id: z.string().trim().min(1).max(100) });

/** Changes to any of these lists are announced as the family `session`. */
export const sessionFamilies = {
  session: {
    /** Newest first. A token that is limited to one session sees that one alone. */
    list: forViewer.output(z.array(sessionSchema)),
    get: forViewer.input(chosenSession).output(sessionSchema),
    /** One entry for each machine. */
    hosts: forViewer.output(z.array(sessionHostSchema)),
    /** The machine `auto` is the one with the most room that has the kind, the folder and the labels. */
    start: forOwner
      .input(startSchema.extend({ machine: machineNameSchema, labels: wantedLabelsSchema.optional() }))
      .output(sessionSchema.extend({ placement: placementSchema.optional() })),
    /** Returns once the program and all that it started are gone. */
    stop: forOwner.input(chosenSession).output(sessionSchema),
    /** Prompts an ACP agent, after any turn that it is in. A terminal is typed the text, several lines as one paste. */
    send: forOwner.input(chosenSession.extend(sendSchema.shape)).output(sentSchema),
    /** Drops an ended session from the list, and its last screen or its transcript with it. Its worktree goes if that loses no work. */
    remove: forOwner.input(chosenSession).output(z.object({ worktree: removalSchema.optional() })),
  },
};
