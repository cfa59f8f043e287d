// What every request and upgrade passes before a route sees it.
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { isLoopback } from "../../../platform/listeners.ts";
import type { TokenKind } from "../../../protocol/api/access.ts";
import { BEARER_SUBPROTOCOL, SYNC_HEADER } from "../../../protocol/wire.ts";
import type { Credential, Credentials } from "../credentials.ts";
import type { HubAddress } from "./listen.ts";
import { HttpError } from "./route.ts";

/** Refuses a page of another site, whether it asks by its own name (DNS rebinding) or by ours. */
export function siteCheck(address: HubAddress): (request: IncomingMessage) => void {
  const publicUrl = new URL(address.url);
  const names = new Set([publicUrl.hostname, ...(address.exposed ? [hostname().toLowerCase()] : [])]);
  return (request) => {
    const { host = "", origin } = request.headers;
    const name = host.replace(/:\d+$/, "").toLowerCase();
    if (!isLoopback(name) && !names.has(name) && !(address.exposed && isIP(name.replace(/^\[|\]$/g, "")))) {
      throw new HttpError(
        403,
        "This hub does not answer to that host name. Start it with --public-url set to the address that you use.",
      );
    }
    const scheme = "encrypted" in request.socket ? "https" : "http";
    if (origin !== undefined && origin !== publicUrl.origin && origin !== `${scheme}://${host}`) {
      throw new HttpError(403, "This hub takes no requests from pages of another origin.");
    }
  };
}

/** Tokens come in headers alone: a cookie would also reach every mirrored port, and a query string is logged. */
export function authenticate(
  request: IncomingMessage,
  access: readonly TokenKind[],
  credentials: Credentials,
): Credential {
  const { authorization, [SYNC_HEADER]: syncToken, "sec-websocket-protocol": offered } = request.headers;
  const subprotocol = offered?.split(/\s*,\s*/).find((name) => name.startsWith(BEARER_SUBPROTOCOL));
  const token =
    /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1] ?? syncToken ?? subprotocol?.slice(BEARER_SUBPROTOCOL.length);
  const credential = typeof token === "string" ? credentials.check(token) : undefined;
  if (!credential)
    throw new HttpError(
      401,
      "The token is missing, expired or revoked. Send a valid one as Authorization: Bearer TOKEN.",
    );
  if (!access.includes(credential.kind))
    throw new HttpError(403, `This needs a token of the kind ${access.join(" or ")}.`);
  return credential;
}

/** Whether the client is a program on this computer, rather than a proxy that speaks for another. */
export function isLocalClient({ socket, headers }: IncomingMessage): boolean {
  const forwarded = headers.forwarded ?? headers["x-forwarded-for"] ?? headers["x-real-ip"] ?? headers.via;
  return (
    forwarded === undefined &&
    isLoopback(socket.remoteAddress ?? "") &&
    isLoopback((headers.host ?? "").replace(/:\d+$/, ""))
  );
}
