// Links and pairings are both lists of hubs, named and chosen the same way.
import type { HubAccess } from "../protocol/enrolment.ts";

/** The entries that `--sandbox` names: one by its id, its URL or a part of its id that is unique, or all without it. */
export function chooseEntries<Entry extends HubAccess>(
  entries: Entry[],
  wanted: string | undefined,
  noun: string,
): Entry[] {
  if (wanted === undefined) return entries;
  const exact = entries.filter((entry) => entry.sandboxId === wanted || entry.url === wanted.replace(/\/+$/, ""));
  const found = exact.length > 0 ? exact : entries.filter((entry) => wanted !== "" && entry.sandboxId.includes(wanted));
  if (found.length === 1) return found;
  const choices = (found.length > 0 ? found : entries).map((entry) => entry.sandboxId).join(", ") || "none";
  throw new Error(`${found.length > 0 ? "More than one" : "No"} ${noun} matches "${wanted}". Choose from: ${choices}.`);
}

/** Puts an entry in place of the one for the same hub, and leaves the others alone. */
export function upsertEntry<Entry extends HubAccess>(entries: Entry[], entry: Entry): void {
  const index = entries.findIndex((known) => known.sandboxId === entry.sandboxId);
  entries[index < 0 ? entries.length : index] = entry;
}
