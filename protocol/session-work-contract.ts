// What a hub may ask of a sessions worker about a session's folder.
import { oc } from "@orpc/contract";
import * as z from "zod";
import { sessionIdSchema } from "./api/sessions.ts";
import * as work from "./session-work.ts";

const by = z.string().max(200);
const call = z.object({ id: sessionIdSchema, by });

export const workContract = {
  status: oc.input(call).output(work.gitStatusSchema),
  diff: oc.input(call.extend(work.diffRequestSchema.shape)).output(work.diffSchema),
  stage: oc.input(call.extend(work.stageRequestSchema.shape)).output(work.gitStatusSchema),
  unstage: oc.input(call.extend(work.stageRequestSchema.shape)).output(work.gitStatusSchema),
  commit: oc.input(call.extend(work.commitRequestSchema.shape)).output(work.committedSchema),
  list: oc.input(call.extend(work.listRequestSchema.shape)).output(work.listingSchema),
  read: oc.input(call.extend(work.readRequestSchema.shape)).output(work.contentSchema),
  write: oc.input(call.extend(work.writeRequestSchema.shape)).output(work.versionedSchema),
  worktrees: oc.input(z.object({ by })).output(z.array(work.worktreeSchema)),
  removeWorktree: oc.input(z.object({ name: z.string().max(200), by })).output(work.removalSchema),
};
