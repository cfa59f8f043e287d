import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { type ClientOptions, WebSocket } from "ws";
import { MAX_FRAME_BYTES } from "../protocol/wire.ts";
import { OPEN_MS, within } from "./deadline.ts";
import { dial } from "./dial.ts";
import { keepAlive } from "./heartbeat.ts";
import type { Route } from "./hub-url.ts";

/** The server answered the upgrade with an ordinary HTTP status. */
export class UpgradeRefused extends Error {
  constructor(readonly status: number) {
    super(`the hub answered HTTP ${status}`);
  }
}

export interface SocketOptions extends ClientOptions {
  /** Gives up the dial. It has no effect on a socket that has opened. */
  signal?: AbortSignal;
}

/** An open WebSocket with a heartbeat. Its messages start on the next turn of the loop: attach listeners at once. */
export function openSocket(
  route: Route,
  path: string,
  { signal: outer, ...options }: SocketOptions = {},
): Promise<WebSocket> {
  return within(OPEN_MS, outer, async (signal) => {
    const stream = await dial(route, signal);
    const socket = new WebSocket(route.url.replace(/^http/, "ws") + path, {
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
      ...options,
      createConnection: () => stream,
    });
    // Every error is followed by `close`, which is what callers act on.
    socket.on("error", () => {});
    socket.once("unexpected-response", (_request, response: IncomingMessage) =>
      socket.emit("error", new UpgradeRefused(response.statusCode ?? 0)),
    );
    socket.once("open", () => {
      socket.pause();
      setImmediate(() => socket.resume());
    });
    try {
      await once(socket, "open", { signal });
    } catch (error) {
      socket.terminate();
      throw error;
    }
    keepAlive(socket, stream);
    return socket;
  });
}
