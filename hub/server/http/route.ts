import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { ServerOptions, WebSocket } from "ws";
import { readBounded } from "../../../platform/streams.ts";
import type { TokenKind } from "../../../protocol/api/access.ts";
import type { Credential } from "../credentials.ts";

export interface HubRequest {
  raw: IncomingMessage;
  /** The path's `:name` segments, and as `rest` what a final `*` matched. */
  params: Record<string, string>;
  query: URLSearchParams;
  /** Present on every route that is not public. */
  credential?: Credential;
}

export interface Reply {
  status?: number;
  headers?: OutgoingHttpHeaders;
  json?: unknown;
  body?: string | Uint8Array;
}

interface RouteBase {
  /** Such as `/mcp/hosts/:id` or `/feed/*`. */
  path: string;
  /** The kinds of token that may use the route. A public route holds no secret, or checks one of its own. */
  access: "public" | readonly TokenKind[];
}

export interface HttpRoute extends RouteBase {
  method: "GET" | "POST" | "DELETE";
  /** Gives the reply, or nothing after writing to `response` itself. */
  handle(request: HubRequest, response: ServerResponse): Reply | undefined | Promise<Reply | undefined>;
}

export interface SocketRoute extends RouteBase {
  options?: Pick<ServerOptions, "maxPayload" | "perMessageDeflate" | "skipUTF8Validation">;
  /** May throw an `HttpError` to refuse the upgrade. */
  check?(request: HubRequest): void;
  /** The socket has a heartbeat, and closes when the request's token is revoked. */
  accept(socket: WebSocket, request: HubRequest): void;
}

/** An error whose status and message are the answer. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export async function readJson({ raw }: HubRequest, maxBytes: number): Promise<unknown> {
  const body = Number(raw.headers["content-length"]) > maxBytes ? undefined : await readBounded(raw, maxBytes);
  if (!body) throw new HttpError(413, `The request is over ${maxBytes} bytes. Send less at a time.`);
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    throw new HttpError(400, "The request's body is not valid JSON.");
  }
}

/** The credential of a request on a route that is not public. */
export function credentialOf({ credential }: HubRequest): Credential {
  if (!credential) throw new HttpError(401, "This needs a token.");
  return credential;
}
