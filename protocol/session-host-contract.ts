// The socket that a machine's sessions worker dials for each link. Text messages are oRPC's JSON, with the hub as the
// client. Binary messages are terminal frames, each followed by the 4-byte number of the viewer that it belongs to.

import { type ContractRouterClient, eventIterator, oc } from "@orpc/contract";
import * as z from "zod";
import { sentSchema, steeringSchema } from "./agent-status.ts";
import {
  endingSchema,
  sendSchema,
  sessionHostSchema,
  sessionIdSchema,
  sessionSchema,
  startSchema,
} from "./api/sessions.ts";
import { capsChangeSchema, fenceSchema, softwareChangeSchema, softwareSchema } from "./fleet.ts";
import { pushedScopesSchema } from "./host-contract.ts";
import { moveHostContract } from "./move-contract.ts";
import { MAX_PROMPT_LENGTH, projectReferenceSchema, removalSchema } from "./session-work.ts";
import { workContract } from "./session-work-contract.ts";
import { decodeCount, encodeCount, HEADER_BYTES } from "./terminal.ts";

export const SESSION_HOST_ROUTE = "/system/sessions/connect";
/** The most sessions that one machine may run at once, and the most ended ones that it remembers. */
export const MAX_SESSIONS = 1000;
export const KEPT_ENDED = 50;

/** A state that a later release adds reads as one that this hub cannot vouch for. */
const hostedSessionSchema = sessionSchema
  .omit({ machine: true })
  .extend({ state: sessionSchema.shape.state.catch("offline") });
export type HostedSession = z.infer<typeof hostedSessionSchema>;

export const hostReportSchema = sessionHostSchema.omit({ machine: true }).extend({
  /** Absent while the link may not see its sessions. */
  sessions: z
    .array(hostedSessionSchema)
    .max(MAX_SESSIONS + KEPT_ENDED)
    .optional(),
});
export type HostReport = z.infer<typeof hostReportSchema>;

const call = z.object({ id: sessionIdSchema, by: z.string().max(200) });

const hostStartSchema = startSchema.extend({
  by: call.shape.by,
  project: projectReferenceSchema.extend({ prompt: z.string().max(MAX_PROMPT_LENGTH).optional() }).optional(),
});
export type HostStart = z.infer<typeof hostStartSchema>;

const placeSchema = z.object({ segment: z.number().int().min(0), offset: z.number().int().min(0) });
export type JournalPlace = z.infer<typeof placeSchema>;

export const journalReadingSchema = z.object({
  /** Events as lines of JSON. */
  lines: z.string(),
  next: placeSchema,
  /** Present once the session has ended and there is nothing more to read. */
  ending: endingSchema.optional(),
});
export type JournalReading = z.infer<typeof journalReadingSchema>;

export const sessionHostContract = {
  setScopes: oc.input(pushedScopesSchema),
  /** The report now, and again whenever it changes. */
  watch: oc.output(eventIterator(hostReportSchema)),
  start: oc.input(hostStartSchema).output(hostedSessionSchema),
  stop: oc.input(call).output(hostedSessionSchema),
  send: oc.input(call.extend(sendSchema.shape)).output(sentSchema),
  steer: oc.input(call.extend({ steering: steeringSchema })),
  /** An ACP session's events after a place, as soon as there are any. It tells the machine that the hub has the earlier ones. */
  journal: oc.input(z.object({ id: sessionIdSchema, from: placeSchema })).output(journalReadingSchema),
  attachment: oc.input(z.object({ id: sessionIdSchema, file: z.string().max(300) })).output(z.string()),
  /** A terminal's last lines. */
  read: oc.input(call.extend({ lines: z.number().int().min(1) })).output(z.string()),
  remove: oc.input(call).output(z.object({ worktree: removalSchema.optional() })),
  work: workContract,
  move: moveHostContract,
  limit: oc.input(call.extend({ caps: capsChangeSchema })).output(fenceSchema),
  software: oc.input(softwareChangeSchema.extend({ by: call.shape.by })).output(softwareSchema),
};
export type SessionHostClient = ContractRouterClient<typeof sessionHostContract>;

/** Frame types that pass only between the hub and the worker. */
export const RELAY_FRAME = {
  /** From the hub, with an `Attachment`. */
  attach: 128,
  /** From either end: that viewer is gone. */
  detach: 129,
} as const;

export const attachmentSchema = z.object({
  op: z.literal("attach"),
  name: z.string().max(200),
  key: z.string().max(200),
  canType: z.boolean(),
});
export type Attachment = z.infer<typeof attachmentSchema>;

const VIEWER_BYTES = 4;

export function viewerTrailer(viewer: number): Uint8Array {
  return encodeCount(viewer);
}

export function splitTrailer<Bytes extends Uint8Array>(message: Bytes): { frame: Bytes; viewer: number } | undefined {
  if (message.length < HEADER_BYTES + VIEWER_BYTES) return undefined;
  return { frame: message.subarray(0, -VIEWER_BYTES) as Bytes, viewer: decodeCount(message.subarray(-VIEWER_BYTES)) };
}
