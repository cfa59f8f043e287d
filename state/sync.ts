import * as z from "zod";
import { hubAccessSchema } from "../protocol/enrolment.ts";
import { StateFile } from "./state-file.ts";

const pairingSchema = hubAccessSchema.extend({});
export type Pairing = z.infer<typeof pairingSchema>;

export const syncState = new StateFile(
  "sync.json",
  1,
  z.looseObject({ pairings: z.array(pairingSchema).default(() => []) }),
);
