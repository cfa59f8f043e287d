import type { WebSocket } from "ws";
import type { Replica } from "../../../replica/folder/replica.ts";
import { ReplicaServer, type ServerOptions } from "../../../replica/wire/server.ts";

/** A machine that is back within this time finds the folder still watched, and waits for no scan. */
const LINGER_MS = 15 * 60_000;

/** A folder that one machine at a time syncs with. The newest connection is the one that counts. */
export class ServedFolder {
  server?: ReplicaServer;
  private linger?: NodeJS.Timeout;

  constructor(
    private readonly replica: Replica,
    private readonly options: ServerOptions,
  ) {}

  accept(socket: WebSocket): void {
    clearTimeout(this.linger);
    this.server?.channel.close("another connection took its place");
    const server = new ReplicaServer(this.replica, socket, this.options);
    this.server = server;
    void server.channel.closed.then(() => {
      if (this.server !== server) return;
      this.server = undefined;
      this.options.onHolds?.();
      this.linger = setTimeout(() => this.replica.close(), LINGER_MS).unref();
    });
  }

  close(): Promise<void> {
    this.server?.channel.close("the hub is stopping");
    return this.replica.close();
  }
}
