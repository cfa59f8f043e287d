import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import type { AddressInfo, Socket } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import type { Side } from "../../protocol/sync-files.ts";
import { Replica } from "../../replica/folder/replica.ts";
import { DEFAULT_IGNORES } from "../../replica/ignores.ts";
import { FolderSync, type FolderSyncOptions } from "../../replica/sync/folder-sync.ts";
import { ReplicaServer } from "../../replica/wire/server.ts";
import { snapshot, writeFiles } from "./folders.ts";

/** Two real folders, synced in this process over a real socket. It ends with the running test. */
export class FolderPair {
  readonly scratch = realpathSync(mkdtempSync(path.join(tmpdir(), "towline-pair-")));
  sync: FolderSync;
  replica: Replica;
  server?: ReplicaServer;
  /** The served end's TCP connection. */
  wire!: Socket;
  private readonly listener = new WebSocketServer({ host: "127.0.0.1", port: 0, perMessageDeflate: true });
  private readonly listening = once(this.listener, "listening");

  constructor(readonly options: Partial<FolderSyncOptions> = {}) {
    mkdirSync(this.local());
    mkdirSync(this.remote());
    [this.sync, this.replica] = this.ends();
    onTestFinished(async () => {
      await this.stop();
      this.listener.close();
      rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
    });
  }

  path = (side: Side, file = "") => path.join(this.scratch, side, file);
  local = (file = "") => this.path("local", file);
  remote = (file = "") => this.path("remote", file);
  write = (side: Side, files: Record<string, string | Uint8Array>) => writeFiles(this.path(side), files);
  remove = (side: Side, ...files: string[]) => {
    for (const file of files) rmSync(this.path(side, file), { recursive: true });
  };
  read = (side: Side) => snapshot(this.path(side));

  /** Both ends of a new connection. */
  async sockets(): Promise<{ client: WebSocket; served: WebSocket }> {
    await this.listening;
    const client = new WebSocket(`ws://127.0.0.1:${(this.listener.address() as AddressInfo).port}`);
    const [[served, request]] = await Promise.all([once(this.listener, "connection"), once(client, "open")]);
    this.wire = request.socket;
    return { client: client.on("error", () => {}), served: served.on("error", () => {}) };
  }

  async connect(compress = false): Promise<this> {
    const { client, served } = await this.sockets();
    this.server?.channel.close("replaced");
    this.server = new ReplicaServer(this.replica, served);
    this.sync.attach(client, { compress });
    return this;
  }

  /** Stops both ends, and makes new ones that know only what the old ones stored. */
  async stop(): Promise<void> {
    await this.sync.stop();
    this.server?.channel.close("stopped");
    await this.replica.close();
    [this.sync, this.replica] = this.ends();
  }

  /** The status once all that can be done is done, whether or not the sides agree. */
  async settle() {
    await this.sync.catchUp();
    return this.sync.status();
  }

  /** How many bytes cross the socket until the change is synced. */
  async traffic(change: () => unknown): Promise<number> {
    const total = () => this.wire.bytesRead + this.wire.bytesWritten;
    const before = total();
    await change();
    await this.sync.flush();
    return total() - before;
  }

  private ends(): [FolderSync, Replica] {
    const stateFolder = (side: Side) => path.join(this.scratch, `${side}-state`);
    const defaults = { ignore: DEFAULT_IGNORES, ignoreFiles: true };
    return [
      new FolderSync({ root: this.local(), stateFolder: stateFolder("local"), ...defaults, ...this.options }),
      new Replica({ root: this.remote(), stateFolder: stateFolder("remote") }),
    ];
  }
}

/** A pair whose sides agree on these files. */
export async function syncedPair(
  files: Record<string, string | Uint8Array> = {},
  options?: Partial<FolderSyncOptions>,
) {
  const pair = new FolderPair(options);
  pair.write("remote", files);
  await (await pair.connect()).sync.flush();
  return pair;
}
