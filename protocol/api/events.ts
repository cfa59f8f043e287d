import { eventIterator } from "@orpc/contract";
import * as z from "zod";
import { forOwner, forViewer } from "./access.ts";

export const activitySchema = z.object({
  /** Rises by one event at a time, and serves as the cursor. */
  id: z.number(),
  at: z.number(),
  /** The name of the token, or of the machine, that did it. */
  actor: z.string(),
  /** Such as `machine.revoked`. */
  action: z.string(),
  subject: z.string(),
  detail: z.string().optional(),
});
export type Activity = z.infer<typeof activitySchema>;

export const eventContract = {
  /** The activity log, newest first. */
  query: forOwner
    .input(z.object({ before: z.number().optional(), limit: z.number().int().min(1).max(1000).default(100) }))
    .output(z.array(activitySchema)),
  /** The activity log from a cursor on, then live. Without a cursor, from now. */
  subscribe: forOwner.input(z.object({ after: z.number().optional() })).output(eventIterator(activitySchema)),
  /** Names the families, such as `machine`, whose lists have changed. The first message is empty and says it is live. */
  changes: forViewer.output(eventIterator(z.array(z.string()))),
};
