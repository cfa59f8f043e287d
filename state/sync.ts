import * as z from "zod";
import { statePath } from "../platform/paths.ts";
import { sha256 } from "../platform/secrets.ts";
import { hubAccessSchema } from "../protocol/enrolment.ts";
import { switchesSchema } from "../protocol/sync-report.ts";
import { StateFile } from "./state-file.ts";

export const ENGINE_NAMES = ["native", "mutagen"] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

const syncedFolderSchema = z.looseObject({
  /** A real, absolute path. */
  path: z.string(),
  engine: z.enum(ENGINE_NAMES),
  /** Names the private folder that holds the agreed state and the trash. */
  stateId: z.string().regex(/^[0-9a-f]+$/),
  /** Patterns that sync although an ignore matches them. */
  include: z.array(z.string()).default(() => []),
});
export type SyncedFolder = z.infer<typeof syncedFolderSchema>;

const pairingSchema = hubAccessSchema.extend({
  /** Absent when the pairing is for ports alone. */
  folder: syncedFolderSchema.optional(),
  switches: switchesSchema.prefault({}),
});
export type Pairing = z.infer<typeof pairingSchema>;

const syncStateSchema = z.looseObject({
  pairings: z.array(pairingSchema).default(() => []),
  /** Folders that no longer sync. Their trash can still be restored. */
  formerFolders: z.array(syncedFolderSchema).default(() => []),
});
export type SyncState = z.infer<typeof syncStateSchema>;

export const syncState = new StateFile("sync.json", 1, syncStateSchema);

/** The same hub, folder and engine find their state again, however often they are paired. */
export function stateIdOf(hubId: string, folder: string, engine: EngineName): string {
  return sha256([hubId, folder, engine].join("\n")).slice(0, 16);
}

export function engineStatePath({ stateId }: SyncedFolder): string {
  return statePath("sync", stateId);
}

/** Replaces the list of pairings, and remembers each folder that thereby stops syncing. */
export function setPairings(state: SyncState, pairings: Pairing[]): void {
  const active = new Set(pairings.map(({ folder }) => folder?.stateId));
  const known = [...state.pairings.flatMap(({ folder }) => folder ?? []), ...state.formerFolders];
  state.formerFolders = known.filter(({ stateId }) => !active.has(stateId));
  state.pairings = pairings;
}
