// Giving a token up, so that a hub lists no computer that has left.
import type { HubAccess } from "../protocol/enrolment.ts";
import { PAIRING_ROUTES } from "../protocol/pairing-contract.ts";
import { ROUTES, SYNC_HEADER } from "../protocol/wire.ts";
import { within } from "./deadline.ts";
import { requestJson } from "./request.ts";
import { resolveRoute } from "./resolver.ts";

const REVOKE_MS = 3000;

/** False when the hub could not be told. */
export function revokeOwnPairing(hub: HubAccess): Promise<boolean> {
  return revoke(hub, PAIRING_ROUTES.key, { [SYNC_HEADER]: hub.token });
}

/** False when the hub could not be told. An intentic sandbox has no route for it. */
export async function revokeOwnLink(hub: HubAccess): Promise<boolean> {
  return hub.towline !== undefined && revoke(hub, ROUTES.enroll, { authorization: `Bearer ${hub.token}` });
}

function revoke(hub: HubAccess, path: string, headers: Record<string, string>): Promise<boolean> {
  return within(REVOKE_MS, undefined, async (signal) => {
    const { status } = await requestJson(await resolveRoute(hub, signal), path, { method: "DELETE", headers, signal });
    return status < 300 || status === 401;
  }).catch(() => false);
}
