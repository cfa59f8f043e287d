import type { Socket } from "node:net";
import type { ClientChannel } from "ssh2";
import { abortStream } from "../../../link/byte-stream.ts";

/** Joins a half-open socket to a channel. A channel also ends when its connection is lost, which must not look whole. */
export function carryChannel(channel: ClientChannel, socket: Socket, isConnected: () => boolean): void {
  channel.on("error", () => {}).pipe(socket, { end: false });
  socket.pipe(channel);
  channel.once("end", () => (isConnected() ? socket.end() : abortStream(socket)));
  channel.once("close", () => {
    socket.unpipe(channel).resume();
    if (isConnected()) socket.destroySoon();
    else abortStream(socket);
  });
  const closed = (): void => {
    channel.unpipe(socket).resume();
    channel.destroy();
  };
  if (socket.destroyed) closed();
  else socket.once("close", closed);
}
