// A session's files on this machine, whether it is about to leave or has left.
import { readdirSync } from "node:fs";
import path from "node:path";
import { unlessMissing } from "../../../platform/errors.ts";
import { isWithin, realPath } from "../../../platform/paths.ts";
import type { Passport } from "../../../protocol/move-contract.ts";
import { isLeaf } from "../../../replica/entry.ts";
import { onDisk } from "../../../replica/relative-path.ts";
import { movePath } from "../../../state/moves.ts";
import { attachmentPath } from "../../../state/session-files.ts";
import { BRIEFING } from "../briefing.ts";
import { permitToKind } from "./confined-permit.ts";
import { Inventory, inWork, splitAtGit } from "./inventory.ts";
import { agentHome, NativeConversation } from "./native.ts";
import { digestOfLists, listingOf, Parcel } from "./parcel.ts";
import type { Permit } from "./repository.ts";

export const NATIVE = "agent";
export const ATTACHMENTS = "attachments";

export interface Whereabouts {
  folder: string;
  include: string[];
  passport: Passport;
  /** The checkout that the folder was made from, when it is one of Towline's worktrees. */
  checkout?: string;
}

/** Towline's worktrees lie outside the roots, and are open for as long as their checkouts are. */
export function permitIn({ folder, checkout }: Pick<Whereabouts, "folder" | "checkout">, permit: Permit): Permit {
  if (checkout === undefined) return permit;
  return (file) => {
    permit(checkout);
    const real = realPath(file);
    return isWithin(folder, real) ? real : permit(file);
  };
}

export async function nativeOf(folder: string, passport: Passport): Promise<NativeConversation | undefined> {
  return NativeConversation.named(passport, onDisk(folder, passport.within), await agentHome(passport.kind));
}

export async function inventoryOf(id: string, where: Whereabouts, roots: Permit): Promise<Inventory> {
  const { folder, include, passport } = where;
  const permit = permitToKind(passport.kind, folder, permitIn(where, roots));
  const parts = (await nativeOf(folder, passport))?.parts() ?? [];
  const extras = new Map(parts.map(([file, place]) => [`${NATIVE}/${file}`, place]));
  for (const name of unlessMissing(() => readdirSync(attachmentPath(id))) ?? [])
    if (name !== BRIEFING) extras.set(`${ATTACHMENTS}/${name}`, path.join(realPath(attachmentPath(id)), name));
  return new Inventory({ folder: permit(folder), include, permit, extras });
}

export const digestsPath = (link: string, id: string): string => movePath(link, id, "digests.jsonl");

/** A parcel that knows the digests of the files which have not changed since the session was last here. */
export async function knownParcel(link: string, id: string): Promise<Parcel> {
  const parcel = new Parcel();
  await parcel.index.load(digestsPath(link, id)).catch(() => {});
  return parcel;
}

/** Stays the same until someone works in the folder. A linked worktree has none: its refs are others' too. */
export async function fingerprintOf({ index }: Parcel, { repositories }: Inventory): Promise<string | undefined> {
  if ([...repositories.values()].some(({ isLinked }) => isLinked)) return undefined;
  const lists: string[][] = listingOf(index).filter(
    ([file, entry]) => isLeaf(entry) && inWork(file) !== undefined && !splitAtGit(file),
  );
  for (const repository of repositories.values()) lists.push(await repository.state());
  return digestOfLists(lists);
}
