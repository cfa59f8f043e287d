import { readFileSync } from "node:fs";
import type { Client } from "ssh2";
import { createWebSocketStream, type WebSocket } from "ws";
import { HubSocket } from "../../../link/hub-socket.ts";
import type { Route } from "../../../link/hub-url.ts";
import { type Destination, resolveRoute } from "../../../link/resolver.ts";
import { messageOf } from "../../../platform/errors.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import type { Log } from "../../../platform/log.ts";
import { tunable } from "../../../platform/time.ts";
import type { Connection } from "../../../protocol/connection.ts";
import { SSH_ROUTE } from "../../../protocol/ssh.ts";
import { SYNC_HEADER } from "../../../protocol/wire.ts";
import { sshKeyPath } from "../../../state/ssh-key.ts";

const REPROBE_MS = tunable("TOWLINE_REPROBE_MS", 60_000);
const HANDSHAKE_MS = 45_000;

export interface SshLinkOptions {
  hub: Destination & { token: string };
  /** Whether to compress on a route that leaves this computer. */
  compress: boolean;
  log: Log;
  /** Whether the connection may be dropped for a better one. */
  isIdle(): boolean;
  /** Called for each connection, with a signal of its end. */
  onReady?(client: Client, ended: AbortSignal): void;
  onChange?(): void;
}

/** Keeps an SSH connection open over the hub's WebSocket. It needs no OpenSSH, no ~/.ssh and no local port. */
export class SshLink {
  client?: Client;
  private readonly socket: HubSocket;
  private readonly reprobe = setInterval(() => this.promote().catch(() => {}), REPROBE_MS).unref();
  private failure?: string;

  constructor(private readonly options: SshLinkOptions) {
    this.socket = new HubSocket({
      hub: options.hub,
      path: SSH_ROUTE,
      socket: { headers: { [SYNC_HEADER]: options.hub.token } },
      log: options.log,
      onOpen: (socket, accepted, route) =>
        void this.serve(socket, accepted, route).catch((error: unknown) => this.fail(socket, error)),
      onChange: options.onChange,
    });
  }

  get connection(): Connection {
    const { connection } = this.socket;
    return connection.state === "connecting" && this.failure ? { ...connection, problem: this.failure } : connection;
  }

  get route(): Route | undefined {
    return this.socket.route;
  }

  stop(): void {
    clearInterval(this.reprobe);
    this.socket.stop();
  }

  private async serve(socket: WebSocket, accepted: () => void, route: Route): Promise<void> {
    const sock = createWebSocketStream(socket).on("error", () => {});
    const ended = new AbortController();
    this.failure = undefined;
    socket.once("close", (_code, reason) => {
      if (!this.client && reason.length > 0) this.failure = `SSH failed: ${reason}`;
      this.client = undefined;
      sock.destroy();
      ended.abort();
    });
    const client = new (await import("ssh2")).default.Client();
    if (ended.signal.aborted) return;
    client.on("error", (error) => this.fail(socket, error));
    client.once("close", () => socket.terminate());
    client.once("ready", () => {
      this.client = client;
      accepted();
      this.options.onReady?.(client, ended.signal);
    });
    const compress = this.options.compress && !isLocalRoute(route);
    // The host key is not checked: the route has been vouched for already, and a rebuilt sandbox may have a new key.
    client.connect({
      sock,
      username: process.env.TOWLINE_SANDBOX_USER || "root",
      privateKey: readFileSync(sshKeyPath()),
      readyTimeout: HANDSHAKE_MS,
      algorithms: { compress: compress ? ["zlib@openssh.com", "none"] : ["none"] },
    });
  }

  private fail(socket: WebSocket, error: unknown): void {
    if (!this.client) this.failure ??= `SSH failed: ${messageOf(error)}`;
    socket.terminate();
  }

  /** A sandbox that was started on this computer after the link was made is found without a restart. */
  private async promote(): Promise<void> {
    const { route } = this.socket;
    if (!route || isLocalRoute(route)) return;
    const best = await resolveRoute(this.options.hub);
    if (best.url !== route.url && this.options.isIdle()) this.client?.end();
  }
}

const isLocalRoute = ({ url }: Route): boolean => isLoopback(new URL(url).hostname);
