// What the owner has set for this machine as one of several. Only the local CLI widens any of it.
import * as z from "zod";
import { capsSchema } from "../protocol/fleet.ts";
import { StateFile } from "./state-file.ts";

const confinementSchema = z.looseObject({
  /** Real paths of further folders to show. */
  read: z.array(z.string()),
  write: z.array(z.string()),
  /** Further variables to pass from the login environment. */
  env: z.array(z.string()),
  network: z.boolean(),
  /** A folder that stands in for the system's own files. */
  rootfs: z.string().optional(),
});
export type Confinement = z.infer<typeof confinementSchema>;

const confinements = z.array(confinementSchema.extend({ name: z.string() })).default(() => []);

export const fleetState = new StateFile(
  "fleet.json",
  1,
  z.looseObject({
    labels: z.array(z.string()).default(() => []),
    /** On every session. */
    caps: capsSchema.default(() => ({})),
    confinedKinds: confinements,
    /** By `sandboxId`, and apart from the links, so that linking again does not set a hub's commands free. */
    confinedLinks: confinements,
    /** The links that may change the agent software. */
    softwareLinks: z.array(z.string()).default(() => []),
  }),
);

/** It throws when the file cannot be read, so that nothing which should be confined runs free. */
export function confinementOf(list: "confinedKinds" | "confinedLinks", name: string): Confinement | undefined {
  return fleetState.require()[list].find((entry) => entry.name === name);
}
