// Which workers have something to serve. The supervisor asks, so this loads no schema.
import { readFileSync, statSync } from "node:fs";
import { codeOf } from "../platform/errors.ts";
import { statePath } from "../platform/paths.ts";

type Entry = { towline?: object; ceiling?: { scopes: string[] } };

/** A worker has work while the list in its state file has entries. */
export const WORKLOAD = {
  device: (): boolean => hasEntries("device.json", "links"),
  sync: (): boolean => hasEntries("sync.json", "pairings"),
  sessions: (): boolean =>
    hasEntries("sessions.json", "sessions") || hasEntries("device.json", "links", mayRunSessions),
  upgrade: (): boolean => hasEntries("upgrade.json", "jobs"),
};

function mayRunSessions(link: Entry): boolean {
  return Boolean(link.towline && link.ceiling?.scopes.includes("sessions"));
}

/** A file that cannot be read counts as work: its worker runs, and reports it. */
function hasEntries(file: string, list: string, counts: (entry: Entry) => boolean = () => true): boolean {
  try {
    if (!statSync(statePath(file), { throwIfNoEntry: false })) return false;
    const state = JSON.parse(new TextDecoder().decode(readFileSync(statePath(file))));
    return state.format !== 1 || state[list].some(counts);
  } catch (error) {
    return codeOf(error) !== "ENOENT";
  }
}
