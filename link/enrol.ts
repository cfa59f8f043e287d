import { messageOf } from "../platform/errors.ts";
import { sleep, tunable } from "../platform/time.ts";
import { deviceEnrolmentSchema, type HubAccess } from "../protocol/enrolment.ts";
import { PAIR_HEADER, ROUTES } from "../protocol/wire.ts";
import { PinMismatch } from "./dial.ts";
import { type Route, sandboxIdOf } from "./hub-url.ts";
import { type Answer, type RequestOptions, requestJson, textField } from "./request.ts";
import { resolveRoute } from "./resolver.ts";

const TRIES = 10;
const RETRY_MS = tunable("TOWLINE_ENROL_RETRY_MS", 3000);

export interface Redemption extends RequestOptions {
  hub: Route;
  code: string;
  path: string;
  /** Told why a try failed, when another will follow. */
  onRetry?(problem: string): void;
}

/** Presents a pairing code. A sandbox that is still starting is waited for; an expired code is an error. */
export async function redeemCode({ hub, code, path, onRetry, ...request }: Redemption): Promise<Answer> {
  if (!/^[\x21-\x7e][\x20-\x7e]{0,255}$/.test(code.trim()))
    throw new Error("That is not a pairing code. Copy it from the pairing command.");
  for (let attempt = 1; ; attempt++) {
    let problem: string;
    try {
      const headers = { [PAIR_HEADER]: code.trim(), ...request.headers };
      const answer = await requestJson(await resolveRoute(hub), path, { ...request, method: "POST", headers });
      if (answer.status === 401)
        throw new SpentCode(
          "That pairing code has expired or was used already. Make a new one where you got it (towline hub pair).",
        );
      if (answer.status < 500) return answer;
      problem = `it answered HTTP ${answer.status}`;
    } catch (error) {
      if (error instanceof SpentCode || error instanceof PinMismatch) throw error;
      problem = messageOf(error);
      if (/certificate/i.test(problem)) {
        throw new Error(
          `${hub.url} cannot be trusted: ${problem}. Copy the whole URL from the pairing command, with its #sha256= part, or set NODE_EXTRA_CA_CERTS.`,
        );
      }
    }
    if (attempt === TRIES)
      throw new Error(`Could not reach ${hub.url}: ${problem}. Check the URL, and that the hub is running.`);
    onRetry?.(problem);
    await sleep(RETRY_MS);
  }
}

class SpentCode extends Error {}

/** The error for an answer that is not the enrolment that was asked for. */
export function unexpectedAnswer(hub: Route, { status, json }: Answer): Error {
  const said = textField(json, "error");
  const hint =
    status >= 300 && status < 400
      ? "It redirects, and a code follows no redirect: use the final URL."
      : "Check that this is the hub's URL.";
  return new Error(`${hub.url} did not enrol this machine (HTTP ${status}). ${said ?? hint}`);
}

export async function enrolDevice(
  hub: Route,
  code: string,
  onRetry?: Redemption["onRetry"],
): Promise<HubAccess & { id: string }> {
  const answer = await redeemCode({ hub, code, path: ROUTES.enroll, onRetry });
  const enrolment = deviceEnrolmentSchema.safeParse(answer.json).data;
  const token = enrolment?.token ?? enrolment?.hostToken;
  if (answer.status >= 300 || !enrolment || !token) throw unexpectedAnswer(hub, answer);
  return { sandboxId: sandboxIdOf(hub.url), ...hub, id: enrolment.id, token, towline: enrolment.towline };
}
