// Links and pairs this computer with the hub that `up` runs, or takes up what an earlier run left.
import { hostname } from "node:os";
import type { HubClient } from "../../protocol/api/contract.ts";
import type { Invitation } from "../../protocol/api/machines.ts";
import { type HubAccess, machineNameSchema } from "../../protocol/enrolment.ts";
import type { Scope } from "../../protocol/scopes.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { type Pairing, syncState } from "../../state/sync.ts";
import { addLink } from "../device/setup.ts";
import { addPairing } from "../sync/setup.ts";

export interface OwnHub {
  api: HubClient;
  id: string;
  url: string;
  /** Whether the hub still takes a token. */
  accepts(token: string): boolean;
}

const DEFAULT_SCOPES: Scope[] = ["read", "write", "shell", "sessions"];

export function isEntryOf(hubId: string): (entry: HubAccess) => boolean {
  return ({ towline }) => towline?.id === hubId;
}

/** A ceiling that the user has changed since the last run stays as it is, unless `scopes` is given. */
export async function linkToOwnHub(
  hub: OwnHub,
  roots: { now: string; before: string },
  scopes: Scope[] | undefined,
): Promise<Link> {
  const earlier = await deviceState.update(({ links }) => {
    const link = links.find(isEntryOf(hub.id));
    if (!link) return undefined;
    link.ceiling.scopes = scopes ?? link.ceiling.scopes;
    link.ceiling.roots = link.ceiling.roots.map((root) => (root === roots.before ? roots.now : root));
    return Object.assign(link, { url: hub.url });
  });
  if (earlier && hub.accepts(earlier.token)) return earlier;
  const name = earlier?.id ?? machineNameSchema.safeParse(hostname().split(".")[0]?.toLowerCase()).data ?? "local";
  const { code } = await hub.api.machine.pair({ name });
  return addLink(
    { url: hub.url },
    code,
    earlier ? undefined : { scopes: scopes ?? DEFAULT_SCOPES, roots: [roots.now] },
  );
}

export async function pairWithOwnHub(hub: OwnHub, dir: string): Promise<Pairing> {
  const earlier = await syncState.update(({ pairings }) => {
    const pairing = pairings.find(isEntryOf(hub.id));
    return pairing && Object.assign(pairing, { url: hub.url });
  });
  if (earlier?.folder?.path === dir && hub.accepts(earlier.token)) return earlier;
  const { code } = await hub.api.sync.pair({ mode: "sync" });
  return addPairing({ hub: { url: hub.url }, code, dir, takeover: true });
}

/** Under a name that is free, since enrolling takes a name from the computer that had it. */
export async function inviteAnother(api: HubClient): Promise<Invitation> {
  const taken = new Set((await api.machine.list()).map(({ name }) => name));
  let number = 2;
  while (taken.has(`computer-${number}`)) number++;
  return api.machine.pair({ name: `computer-${number}` });
}
