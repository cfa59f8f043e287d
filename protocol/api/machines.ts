import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import { hostFactsSchema, hubGrantSchema, vitalsSchema } from "../host-contract.ts";
import { forOwner, forViewer } from "./access.ts";

export const machineSchema = z.object({
  name: z.string(),
  online: z.boolean(),
  version: z.string().optional(),
  lastSeen: z.number().optional(),
  capabilities: z.array(z.string()),
  /** What `hub grant` set. Without it, a machine with a ceiling of its own gets everything, and any other nothing. */
  grant: hubGrantSchema.optional(),
  facts: hostFactsSchema.optional(),
  vitals: vitalsSchema.optional(),
});
export type Machine = z.infer<typeof machineSchema>;

export const invitationSchema = z.object({
  url: z.string(),
  code: z.string(),
  command: z.string(),
  expiresIn: z.number(),
  /** One line each that installs Towline and then runs `command`. Only a hub that serves a feed has them. */
  install: z.object({ sh: z.string(), powershell: z.string() }).optional(),
});
export type Invitation = z.infer<typeof invitationSchema>;

const named = z.object({ name: machineNameSchema });

export const machineContract = {
  list: forViewer.output(z.array(machineSchema)),
  /** Makes a single-use code that links a computer under that name. */
  pair: forOwner.input(named).output(invitationSchema),
  /** Makes a token for the machine's MCP endpoint. */
  mcp: forOwner.input(named).output(z.object({ url: z.string(), headers: z.record(z.string(), z.string()) })),
  grant: forOwner.input(named.extend(hubGrantSchema.shape)).output(machineSchema),
  revoke: forOwner.input(named),
};
