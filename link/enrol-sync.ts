import type { HubAccess } from "../protocol/enrolment.ts";
import { type KeyRequest, PAIRING_ROUTES, syncEnrolmentSchema, TAKEOVER_HEADER } from "../protocol/pairing-contract.ts";
import type { PairingMode } from "../protocol/sync-report.ts";
import { SYNC_HEADER } from "../protocol/wire.ts";
import { within } from "./deadline.ts";
import { type Redemption, redeemCode, unexpectedAnswer } from "./enrol.ts";
import { sandboxIdOf } from "./hub-url.ts";
import { requestJson, textField } from "./request.ts";
import { resolveRoute } from "./resolver.ts";

const REVOKE_MS = 3000;

export async function enrolPairing(
  { hub, code, onRetry }: Pick<Redemption, "hub" | "code" | "onRetry">,
  request: KeyRequest,
  takeover: boolean,
): Promise<{ access: HubAccess; mode: PairingMode }> {
  const headers: Record<string, string> = takeover ? { [TAKEOVER_HEADER]: "1" } : {};
  const answer = await redeemCode({ hub, code, onRetry, path: PAIRING_ROUTES.key, headers, json: request });
  if (answer.status === 423) {
    throw new Error(
      `${textField(answer.json, "machine") ?? "Another computer"} already syncs this workspace's files. Add --takeover to end its pairing, or --ports-only to mirror ports alone.`,
    );
  }
  const enrolment = syncEnrolmentSchema.safeParse(answer.json).data;
  if (answer.status >= 300 || !enrolment) throw unexpectedAnswer(hub, answer);
  const { syncToken: token, mode, towline } = enrolment;
  return { access: { sandboxId: sandboxIdOf(hub.url), ...hub, token, towline }, mode };
}

/** Gives a pairing's token up. False when the hub could not be told. */
export function revokeOwnPairing(hub: HubAccess): Promise<boolean> {
  return within(REVOKE_MS, undefined, async (signal) => {
    const request = { method: "DELETE", headers: { [SYNC_HEADER]: hub.token }, signal } as const;
    const { status } = await requestJson(await resolveRoute(hub, signal), PAIRING_ROUTES.key, request);
    return status < 300 || status === 401;
  }).catch(() => false);
}
