import type { HubAccess } from "../protocol/enrolment.ts";
import { type KeyRequest, PAIRING_ROUTES, syncEnrolmentSchema, TAKEOVER_HEADER } from "../protocol/pairing-contract.ts";
import type { PairingMode } from "../protocol/sync-report.ts";
import { type Redemption, redeemCode, unexpectedAnswer } from "./enrol.ts";
import { sandboxIdOf } from "./hub-url.ts";
import { textField } from "./request.ts";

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
