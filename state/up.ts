import * as z from "zod";
import { StateFile } from "./state-file.ts";

/** What lets `towline up` resume: its folders, and the MCP token that the user has already pasted somewhere. */
export const upState = new StateFile(
  "up.json",
  1,
  z.looseObject({
    workspace: z.string().default("~/towline/workspace"),
    dir: z.string().default("~/towline/mirror"),
    mcpToken: z.string().optional(),
  }),
);
