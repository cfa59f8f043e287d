import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { tunable } from "../platform/time.ts";

const BEAT_MS = tunable("TOWLINE_LINK_BEAT_MS", 5000);
const SILENT_BEATS = 3;

/**
 * Ends a WebSocket whose peer has gone quiet, as after a sleep or behind a relay that stopped forwarding. Any byte
 * counts as life, so one large message on a slow line does not. Beats are counted rather than timed, so neither a
 * clock that jumps nor a pause of this process condemns a healthy peer.
 */
export function keepAlive(socket: WebSocket, stream: Socket): void {
  let seen = stream.bytesRead;
  let silent = 0;
  const timer = setInterval(() => {
    silent = stream.bytesRead === seen && !socket.isPaused ? silent + 1 : 0;
    seen = stream.bytesRead;
    if (silent >= SILENT_BEATS) socket.terminate();
    else socket.ping();
  }, BEAT_MS).unref();
  socket.once("close", () => clearInterval(timer));
}
