import * as z from "zod";
import { hubAccessSchema } from "../protocol/enrolment.ts";
import { StateFile } from "./state-file.ts";

const loginSchema = z.looseObject({
  hub: hubAccessSchema.pick({ url: true, pin: true, token: true, towline: true }).optional(),
});

/** How the CLI reaches the hub that runs from this home. */
export const localHubLogin = new StateFile("hub/login.json", 1, loginSchema);

/** The hub that `hub login` chose instead. */
export const chosenHubLogin = new StateFile("login.json", 1, loginSchema);
