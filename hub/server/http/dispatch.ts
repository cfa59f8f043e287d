import { type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { type WebSocket, WebSocketServer } from "ws";
import { keepAlive } from "../../../link/heartbeat.ts";
import { CLOSE, MAX_FRAME_BYTES, SUBPROTOCOL } from "../../../protocol/wire.ts";
import { type Credential, isSharedSession } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import { authenticate, siteCheck } from "./gate.ts";
import { HttpError, type HttpRoute, type HubRequest, type Reply, type SocketRoute } from "./route.ts";

/** Sends each request and upgrade on the servers to its route. */
export function dispatch(hub: Hub, servers: Server[], routes: HttpRoute[], sockets: SocketRoute[]): void {
  const checkSite = siteCheck(hub.address);
  // A proxy may pass the public URL's sub-path on, or strip it.
  const base = new URL(hub.address.url).pathname.replace(/\/$/, "");
  const httpTable = [routeListing(routes, sockets), ...routes].map((route) => ({
    route,
    pattern: patternOf(route.path),
    method: route.method,
  }));
  const socketTable = sockets.map((route) => ({
    route,
    pattern: patternOf(route.path),
    method: "GET",
    server: socketServer(route),
  }));

  function match<Entry extends { route: HttpRoute | SocketRoute; pattern: RegExp; method: string }>(
    table: Entry[],
    raw: IncomingMessage,
  ): [Entry, HubRequest] {
    checkSite(raw);
    const [target = "", search] = (raw.url ?? "").split(/\?(.*)/s);
    const path = base && target.startsWith(`${base}/`) ? target.slice(base.length) : target;
    const found = table.filter(({ pattern }) => pattern.test(path));
    const entry = found.find(({ method }) => method === (raw.method === "HEAD" ? "GET" : raw.method));
    if (!entry)
      throw found.length > 0
        ? new HttpError(405, `${raw.method} is not allowed here.`)
        : new HttpError(404, "The hub has no such route.");
    const { access } = entry.route;
    const credential = access === "public" ? undefined : authenticate(raw, access, hub.credentials);
    return [
      entry,
      { raw, params: decodeParams(entry.pattern.exec(path)?.groups), query: new URLSearchParams(search), credential },
    ];
  }

  function replyTo(error: unknown): Reply & { status: number } {
    if (error instanceof HttpError) return { status: error.status, json: { error: error.message } };
    hub.log.error({ err: error }, "a request failed");
    return { status: 500, json: { error: "The hub failed; its log says why (towline logs hub)." } };
  }

  async function onRequest(raw: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const [{ route }, request] = match(httpTable, raw);
      if (request.credential && isSharedSession(request.credential))
        throw new HttpError(403, "This link shows one session, and nothing else.");
      const reply = await route.handle(request, response);
      if (reply) send(response, reply);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else send(response, replyTo(error));
    }
  }

  function onUpgrade(raw: IncomingMessage, stream: Socket, head: Buffer): void {
    stream.on("error", () => stream.destroy());
    try {
      const [{ route, server }, request] = match(socketTable, raw);
      route.check?.(request);
      server.handleUpgrade(raw, stream, head, (socket) => {
        // Every error is followed by `close`, which is what routes act on.
        socket.on("error", () => {});
        keepAlive(socket, stream);
        if (request.credential) closeOnRevoke(hub, socket, request.credential);
        try {
          route.accept(socket, request);
        } catch (error) {
          hub.log.error({ err: error }, "a connection failed");
          socket.close(CLOSE.tryAgain);
        }
      });
    } catch (error) {
      const { status, json } = replyTo(error);
      const body = JSON.stringify(json);
      const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: application/json`;
      stream.end(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`, () => stream.destroy());
    }
  }

  for (const server of servers) server.on("request", onRequest).on("upgrade", onUpgrade);
}

/** Lets an owner see what the hub serves, and what of it needs no token. */
function routeListing(routes: HttpRoute[], sockets: SocketRoute[]): HttpRoute {
  const all = [...routes, ...sockets.map((socket) => ({ ...socket, method: "WS" }))];
  const json = all.map(({ method, path, access }) => ({ method, path, access }));
  return { method: "GET", path: "/system/routes", access: ["owner"], handle: () => ({ json }) };
}

/** Ends a socket the moment its token stops being valid. */
export function closeOnRevoke(hub: Pick<Hub, "credentials">, socket: WebSocket, credential: Credential): void {
  const release = hub.credentials.hold(credential, () => {
    // A peer that ignores the close frame must not be heard again.
    socket.removeAllListeners("message");
    socket.close(CLOSE.refused, "revoked");
    setTimeout(() => socket.terminate(), 500).unref();
  });
  socket.once("close", release);
}

function send(response: ServerResponse, { status = 200, headers, json, body }: Reply): void {
  const content = body ?? (json === undefined ? "" : JSON.stringify(json));
  response.writeHead(status, {
    ...(json !== undefined && { "content-type": "application/json" }),
    ...(status !== 204 && status !== 304 && { "content-length": Buffer.byteLength(content) }),
    ...headers,
  });
  response.end(content);
}

function socketServer(route: SocketRoute): WebSocketServer {
  // The chosen subprotocol is echoed, so it must never be the one that carries the token.
  const handleProtocols = (offered: Set<string>): string | false => offered.has(SUBPROTOCOL) && SUBPROTOCOL;
  return new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_FRAME_BYTES,
    handleProtocols,
    ...route.options,
  });
}

function patternOf(path: string): RegExp {
  return new RegExp(
    `^${path
      .replaceAll(".", "\\.")
      .replace(/:(\w+)/g, "(?<$1>[^/]+)")
      .replace(/\*$/, "(?<rest>.*)")}$`,
  );
}

function decodeParams(groups: Record<string, string> = {}): Record<string, string> {
  try {
    return Object.fromEntries(Object.entries(groups).map(([name, value]) => [name, decodeURIComponent(value)]));
  } catch {
    throw new HttpError(400, "The path has a malformed % escape.");
  }
}
