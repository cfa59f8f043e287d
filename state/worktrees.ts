import * as z from "zod";
import { worktreeSchema } from "../protocol/session-work.ts";
import { StateFile } from "./state-file.ts";

/** The worktrees that sessions were given. Each is listed until it is removed, however long ago its session ended. */
export const worktreesState = new StateFile(
  "worktrees.json",
  1,
  z.looseObject({ worktrees: z.array(worktreeSchema.extend({ link: z.string() }).loose()).default(() => []) }),
);
