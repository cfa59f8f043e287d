// What a machine remembers of a session that has left it, or is on its way in.
import path from "node:path";
import * as z from "zod";
import { statePath } from "../platform/paths.ts";
import { lineCalls } from "../protocol/move-contract.ts";
import { StateFile } from "./state-file.ts";

export const MOVES_FOLDER = "moves";

/** The copy that stays when a session leaves. */
const keptSchema = z.looseObject({
  folder: z.string(),
  include: z.array(z.string()),
  checkout: z.string().optional(),
  passport: lineCalls.manifest.output.shape.passport,
  /** Of the folder as it left. Absent when the session may not return into it. */
  fingerprint: z.string().optional(),
});
export type Kept = z.infer<typeof keptSchema>;

const arrivalSchema = z.looseObject({
  move: z.string(),
  folder: z.string(),
  returns: z.boolean(),
  /** Whether the move made the folder, and so removes it when it is called off. */
  made: z.boolean(),
  /** Present once all has arrived and been verified. */
  sealed: z.looseObject({ manifest: lineCalls.manifest.output, removals: z.array(z.string()) }).optional(),
});
export type ArrivalNote = z.infer<typeof arrivalSchema>;

const notesSchema = z.looseObject({ kept: keptSchema.optional(), arrival: arrivalSchema.optional() });

/** Each link has notes of its own, so a hub cannot claim what another hub's session left. */
const folderName = (link: string, id: string): string =>
  path.join(MOVES_FOLDER, `${id}-${Buffer.from(link).toString("hex")}`);

export function movePath(link: string, id: string, ...parts: string[]): string {
  return statePath(folderName(link, id), ...parts);
}

export function moveNotes(link: string, id: string) {
  return new StateFile(path.join(folderName(link, id), "notes.json"), 1, notesSchema);
}
