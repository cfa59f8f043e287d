import * as z from "zod";
import { StateFile } from "./state-file.ts";

const fenceRecordSchema = z.looseObject({
  /** The session's. */
  id: z.string(),
  made: z.number(),
  confined: z.boolean(),
  group: z
    .looseObject({
      folders: z.object({ memory: z.string(), cpus: z.string(), processes: z.string() }).partial(),
      unit: z.string().optional(),
    })
    .optional(),
});
export type FenceRecord = z.infer<typeof fenceRecordSchema>;

/** The cgroups and private /tmp folders that sessions have, so that any later worker can change and remove them. */
export const fencesState = new StateFile(
  "fences.json",
  1,
  z.looseObject({ fences: z.array(fenceRecordSchema).default(() => []) }),
);
