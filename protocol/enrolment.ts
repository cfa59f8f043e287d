import * as z from "zod";

/** What a Towline hub adds to its answer to an enrolment. An intentic sandbox sends none. */
export const towlineHubSchema = z.object({
  /** Stays the same when the hub's address changes. */
  id: z.string().max(64),
  /** Where the hub listens on its own computer, which a machine on that computer tries first. */
  loopbackUrl: z.string().max(256).optional(),
});
export type TowlineHub = z.infer<typeof towlineHubSchema>;

export const deviceEnrolmentSchema = z.object({
  id: z.string().min(1).max(256),
  token: z.string().min(1).optional(),
  /** The name of `token` in the earlier version of the protocol. */
  hostToken: z.string().min(1).optional(),
  towline: towlineHubSchema.optional(),
});

export const helloSchema = z.object({
  type: z.literal("hello"),
  token: z.string().max(256),
  version: z.string().max(128).optional(),
  capabilities: z.array(z.string().max(64)).max(64).optional(),
});
export type Hello = z.infer<typeof helloSchema>;

/** All that a machine needs in order to reach one hub. */
export const hubAccessSchema = z.looseObject({
  /** The name that `--sandbox` takes. */
  sandboxId: z.string().min(1),
  url: z.string().min(1),
  /** The SHA-256 of the hub's self-signed certificate. */
  pin: z.string().optional(),
  token: z.string().min(1),
  towline: towlineHubSchema.optional(),
  /** Set by `towline disable`: nothing dials with this token. */
  disabled: z.boolean().optional(),
});
export type HubAccess = z.infer<typeof hubAccessSchema>;

export const machineNameSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.-]{0,62}$/,
    "A machine's name is up to 63 letters, digits, dots, dashes and underscores, such as my-laptop",
  );
