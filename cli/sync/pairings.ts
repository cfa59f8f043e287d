// Choosing the pairings that a command is for, and reaching their worker.
import path from "node:path";
import { ask, type Remote } from "../../ipc/client.ts";
import type { SyncWorker } from "../../ipc/sync.ts";
import { messageOf } from "../../platform/errors.ts";
import { absolutePath, isWithin, realPath } from "../../platform/paths.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { type Pairing, type SyncedFolder, syncState } from "../../state/sync.ts";
import { report } from "../output.ts";

export interface Choice {
  sandbox?: string;
  json?: boolean;
}

export interface Outcome {
  sandboxId: string;
  message: string;
}

/** A synced folder, or one that was. */
export interface Place {
  folder: SyncedFolder;
  pairing?: Pairing;
}

export function choosePairings(pairings: Pairing[], { sandbox }: Choice): Pairing[] {
  if (pairings.length === 0)
    throw new Error("This computer is paired with no hub. Pair it with: towline sync setup --url URL --pair CODE");
  return chooseEntries(pairings, sandbox, "pairing");
}

export function chooseFolders(choice: Choice): Required<Place>[] {
  const chosen = choosePairings(syncState.require().pairings, choice);
  const places = chosen.flatMap((pairing) => (pairing.folder ? [{ folder: pairing.folder, pairing }] : []));
  if (places.length === 0) throw new Error(`${chosen[0]?.sandboxId} is for ports alone, and syncs no files.`);
  return places;
}

/**
 * Reads a path as the shell would. One that thereby lies in no synced folder is taken, when it is relative and
 * there is one folder to choose, as `status` prints it: relative to that folder.
 */
export function locate<Found extends Place>(typed: string, places: Found[]): Found & { path: string } {
  const absolute = absolutePath(typed);
  const within = (file: string): (Found & { path: string }) | undefined => {
    const place = places.find(({ folder }) => isWithin(folder.path, file));
    return place && { ...place, path: path.relative(place.folder.path, file).split(path.sep).join("/") };
  };
  const active = places.filter(({ pairing }) => pairing);
  const [only, ...more] = active.length > 0 ? active : places;
  // The last name may be a link that sync carries as it is, so it is followed only when all else fails.
  const found =
    within(absolute) ??
    within(path.join(realPath(path.dirname(absolute)), path.basename(absolute))) ??
    within(realPath(absolute)) ??
    (only && more.length === 0 && !typed.startsWith("~/") ? within(path.resolve(only.folder.path, typed)) : undefined);
  if (found) return found;
  const folders = [...new Set(places.map(({ folder }) => folder.path))].join(", ");
  throw new Error(`${typed} is in no synced folder (${folders}). Give its full path, or add --sandbox.`);
}

/** Makes a call that may take as long as a transfer does. */
export async function askWorker<Result>(call: (api: Remote<SyncWorker>) => Promise<Result>): Promise<Result> {
  // A frozen worker fails this first call, which has a deadline.
  await ask("sync", (api) => api.hello());
  const result = await ask("sync", call, Number.POSITIVE_INFINITY);
  if (result === undefined) throw new Error("The agent is not running. Start it with: towline run");
  return result;
}

export function reportOutcomes(choice: Choice, outcomes: Outcome[]): void {
  report(choice, outcomes, () => outcomes.map(({ sandboxId, message }) => `${sandboxId}: ${message}`));
}

/** Runs a command on each pairing side by side. One that fails stops no other, and fails the whole. */
export async function runOnEach(
  choice: Choice,
  pairings: Pairing[],
  run: (pairing: Pairing) => Promise<{ message: string }>,
): Promise<void> {
  const outcomes: Outcome[] = [];
  const failures: string[] = [];
  const results = await Promise.allSettled(pairings.map(run));
  for (const [index, result] of results.entries()) {
    const sandboxId = pairings[index]?.sandboxId ?? "";
    if (result.status === "fulfilled") outcomes.push({ sandboxId, message: result.value.message });
    else failures.push(`${sandboxId}: ${messageOf(result.reason)}`);
  }
  if (outcomes.length > 0) reportOutcomes(choice, outcomes);
  if (failures.length > 0) throw new Error(failures.join("\n"));
}
