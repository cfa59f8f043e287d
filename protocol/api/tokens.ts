import * as z from "zod";
import { forOwner, forViewer, TOKEN_KINDS } from "./access.ts";

export const tokenSchema = z.object({
  id: z.number(),
  kind: z.enum(TOKEN_KINDS),
  name: z.string(),
  /** What the token is limited to: a machine's name, or for a view-only link one session's id. */
  subject: z.string().optional(),
  created: z.number(),
  expires: z.number().optional(),
});
export type Token = z.infer<typeof tokenSchema>;

export const tokenContract = {
  /** The caller's own token. */
  self: forViewer.output(tokenSchema),
  list: forOwner.output(z.array(tokenSchema)),
  create: forOwner
    .input(
      z.object({
        name: z.string().trim().min(1).max(100),
        kind: z.enum(["owner", "viewer", "agent"]),
        session: z.string().min(1).max(64).optional(),
        expiresInMs: z
          .number()
          .positive()
          .max(10 * 365 * 86_400_000)
          .optional(),
      }),
    )
    .output(tokenSchema.extend({ token: z.string(), link: z.string() })),
  revoke: forOwner.input(z.object({ id: z.number() })),
};
