import * as z from "zod";
import { machineNameSchema } from "../enrolment.ts";
import {
  capsChangeSchema,
  fenceSchema,
  placementSchema,
  softwareChangeSchema,
  softwareSchema,
  wantedLabelsSchema,
} from "../fleet.ts";
import { forOwner, forViewer } from "./access.ts";

const roomSchema = z.object({
  machine: z.string(),
  online: z.boolean(),
  labels: z.array(z.string()),
  /** Whether `fleet.run` may choose it. */
  takesCommands: z.boolean(),
  roots: z.array(z.string()),
  freeMemory: z.number().optional(),
  cpus: z.number().optional(),
  load: z.number().optional(),
});

export const fleetFamilies = {
  fleet: {
    /** Each machine's labels and room, asked for now. */
    machines: forViewer.output(z.array(roomSchema)),
    /** Runs a command on the labelled machine with the most room, within that machine's ceiling. */
    run: forOwner
      .input(
        z.object({
          command: z.string().min(1),
          labels: wantedLabelsSchema.optional(),
          machine: machineNameSchema.optional().describe("To go on where an earlier command ran"),
          cwd: z.string().optional().describe("A folder on that machine. Default: its first open folder"),
          timeoutMs: z.number().positive().max(600_000).optional().describe("Default: 120000"),
        }),
      )
      .output(placementSchema.extend({ machine: z.string(), output: z.string() })),
    /** Changes the caps of a running session, and gives what is enforced afterwards. */
    limit: forOwner
      .input(z.object({ id: z.string().trim().min(1).max(100), caps: capsChangeSchema }))
      .output(fenceSchema),
    /** Installs, pins or removes an agent, where the machine's owner allows that. It returns when it is done. */
    software: forOwner.input(softwareChangeSchema.extend({ machine: machineNameSchema })).output(softwareSchema),
  },
};
