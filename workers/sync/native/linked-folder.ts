import { randomFillSync } from "node:crypto";
import { HubSocket } from "../../../link/hub-socket.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import { pollFor } from "../../../platform/time.ts";
import type { FileSyncStatus } from "../../../protocol/sync-files.ts";
import { SYNC_HEADER } from "../../../protocol/wire.ts";
import { FolderSync, type FolderSyncOptions } from "../../../replica/sync/folder-sync.ts";
import type { EngineOptions } from "../engine.ts";

/** How long a command waits for a connection that may be about to come back. */
const CONNECT_MS = 5000;

/** A folder's sync, with the socket to the hub that carries it. */
export class LinkedFolder {
  readonly sync: FolderSync;
  private socket?: HubSocket;
  private isNear = false;

  constructor(
    private readonly engine: Pick<EngineOptions, "hub" | "log">,
    private readonly route: string,
    private readonly options: FolderSyncOptions,
  ) {
    this.sync = new FolderSync(options);
  }

  start(): void {
    const { hub, log } = this.engine;
    this.socket ??= new HubSocket({
      hub,
      log: log.child({ socket: this.route }),
      path: this.route,
      socket: {
        // A mask guards proxies on the way. With none, a mask of zeros saves copying every byte.
        generateMask: (mask) => void (this.isNear ? mask.fill(0) : randomFillSync(mask)),
        headers: { [SYNC_HEADER]: hub.token },
        perMessageDeflate: { zlibDeflateOptions: { level: 1 } },
      },
      onChange: () => this.options.onChange?.(),
      onOpen: (socket, accepted, { url }) => {
        accepted();
        this.isNear = isLoopback(new URL(url).hostname);
        this.sync.attach(socket, { compress: !this.isNear });
      },
    });
  }

  async stop(): Promise<void> {
    this.socket?.stop();
    this.socket = undefined;
    await this.sync.stop();
  }

  status(): FileSyncStatus {
    const status = this.sync.status();
    const connection = this.socket?.connection;
    return connection && connection.state !== "open" ? { ...status, detail: connection.problem } : status;
  }

  /** The sync, once it has a connection. */
  async connected(): Promise<FolderSync> {
    const decided = (): boolean => !this.socket || this.socket.connection.state === "refused" || !!this.sync.remote;
    await pollFor(decided, CONNECT_MS, 5);
    if (this.sync.remote) return this.sync;
    throw new Error(
      `Sync is not connected: ${this.status().detail ?? "still dialling"}. To see why, run: towline doctor`,
    );
  }
}
