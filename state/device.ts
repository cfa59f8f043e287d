import * as z from "zod";
import { hubAccessSchema } from "../protocol/enrolment.ts";
import { StateFile } from "./state-file.ts";

const linkSchema = hubAccessSchema.extend({
  /** This machine's name at the hub. */
  id: z.string(),
  /** The most that the hub may do. Only the local CLI sets it. Scopes of a later release are kept and grant nothing. */
  ceiling: z.looseObject({ scopes: z.array(z.string()), roots: z.array(z.string()) }),
});
export type Link = z.infer<typeof linkSchema>;

export const deviceState = new StateFile(
  "device.json",
  1,
  z.looseObject({
    links: z.array(linkSchema).default(() => []),
    prepareUpdates: z.boolean().default(true),
  }),
);
