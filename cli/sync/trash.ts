// `history` and `restore`. A running pairing answers for both sides; otherwise this computer's trash is read directly.
import { ask } from "../../ipc/client.ts";
import { plural, printable } from "../../platform/text.ts";
import { parseDuration } from "../../platform/time.ts";
import type { RestoreRequest, TrashEntry } from "../../protocol/sync-files.ts";
import { RETENTION } from "../../replica/trash.ts";
import { engineStatePath, syncState } from "../../state/sync.ts";
import { storedHistory, storedRestore } from "../../workers/sync/native/stored.ts";
import { report, table } from "../output.ts";
import { askWorker, type Choice, chooseFolders, locate, type Place } from "./pairings.ts";
import { formatBytes } from "./progress.ts";

type Target = Place & { path?: string };
type Listed = TrashEntry & { folder: string };

export async function history(typed: string | undefined, options: Choice & { lines: number }): Promise<void> {
  const found = await Promise.all(targetsOf(typed, options).map(historyOf));
  const entries = found.flat().sort((a, b) => b.at - a.at);
  const shown = entries.slice(0, options.lines);
  const several = found.filter(({ length }) => length > 0).length > 1;
  const rows = shown.map(({ at, side, reason, size, id, folder, path }) => [
    new Date(at).toLocaleString("sv"),
    side,
    reason,
    formatBytes(size),
    id,
    several ? `${folder}/${path}` : path,
  ]);
  report(options, entries, () => [
    ...(rows.length > 0
      ? table([["WHEN", "SIDE", "WHY", "SIZE", "ID", "PATH"], ...rows])
      : ["The trash holds nothing."]),
    ...(entries.length > shown.length ? [`…and ${entries.length - shown.length} older. Show more with -n.`] : []),
    "",
    RETENTION,
  ]);
}

export async function restore(
  typed: string | undefined,
  options: Choice & { since?: string; id?: string },
): Promise<void> {
  const { id } = options;
  if (typed === undefined && options.since === undefined && id === undefined)
    throw new Error("Say what to restore: a PATH, --since 10m, or an --id from: towline sync history");
  const since = options.since === undefined ? undefined : Date.now() - parseDuration(options.since);
  const targets = targetsOf(typed, options);
  const restored: Listed[] = [];
  for (const target of targets) {
    const isWanted = (entry: Listed): boolean => entry.at >= (since ?? 0) && (id === undefined || entry.id === id);
    if (targets.length > 1 && !(await historyOf(target)).some(isWanted)) continue;
    restored.push(...(await restoreIn(target, { path: target.path, since, id })));
  }
  if (restored.length === 0 && targets.length > 1) throw new Error("No trash holds that. See: towline sync history");
  report(options, restored, () => [
    ...restored.map(({ side, folder, path }) =>
      printable(side === "local" ? `${folder}/${path}` : `${path} (in the workspace)`),
    ),
    `Restored ${plural(restored.length, "path")}. What they replaced is in the trash.`,
  ]);
}

/** A folder that no longer syncs is found by a path in it, or when no other is left. */
function targetsOf(typed: string | undefined, choice: Choice): Target[] {
  const { pairings, formerFolders } = syncState.require();
  const former = choice.sandbox === undefined ? formerFolders.map((folder) => ({ folder })) : [];
  const active: Place[] = former.length === 0 || pairings.some(({ folder }) => folder) ? chooseFolders(choice) : [];
  if (typed !== undefined) return [locate(typed, [...active, ...former])];
  return active.length > 0 ? active : former;
}

/** The pairing's id, while its engine runs. */
async function runningId({ pairing }: Target): Promise<string | undefined> {
  const status = pairing && (await ask("sync", (api) => api.status()));
  return status?.pairings.find(({ sandboxId, files }) => files && sandboxId === pairing?.sandboxId)?.sandboxId;
}

const storedOf = ({ folder }: Target) => ({ folder: folder.path, stateFolder: engineStatePath(folder) });

async function historyOf(target: Target): Promise<Listed[]> {
  const id = await runningId(target);
  const { path } = target;
  const entries = await (id ? askWorker((api) => api.history(id, { path })) : storedHistory(storedOf(target), path));
  return entries.map((entry) => ({ ...entry, folder: target.folder.path }));
}

async function restoreIn(target: Target, request: RestoreRequest): Promise<Listed[]> {
  const id = await runningId(target);
  const entries = await (id ? askWorker((api) => api.restore(id, request)) : storedRestore(storedOf(target), request));
  return entries.map((entry) => ({ ...entry, folder: target.folder.path }));
}
