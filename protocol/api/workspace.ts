import * as z from "zod";
import { holdSchema, restoreRequestSchema, trashedSchema } from "../sync-files.ts";
import { forOwner } from "./access.ts";

export const workspaceContract = {
  /** The deletions that sync holds back, on either side. */
  holds: forOwner.output(z.array(holdSchema)),
  /** Applies the deletions that are held for the workspace. */
  confirm: forOwner.output(z.object({ files: z.number() })),
  /** What sync overwrote or deleted in the workspace, newest first. */
  history: forOwner.input(z.object({ path: z.string().optional() })).output(z.array(trashedSchema)),
  restore: forOwner.input(restoreRequestSchema).output(z.array(trashedSchema)),
};
