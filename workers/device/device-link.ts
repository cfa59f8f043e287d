import { RPCHandler } from "@orpc/server/ws";
import type { WebSocket } from "ws";
import type { LinkStatus } from "../../ipc/device.ts";
import { HubSocket } from "../../link/hub-socket.ts";
import { build } from "../../platform/build.ts";
import type { Log } from "../../platform/log.ts";
import { pollFor, tunable } from "../../platform/time.ts";
import type { Hello } from "../../protocol/enrolment.ts";
import type { PushedScopes } from "../../protocol/host-contract.ts";
import { CAPABILITY, CLOSE, ROUTES } from "../../protocol/wire.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { ceilingOf, Permissions } from "../../state/permissions.ts";
import { auditInvalidInput } from "./audited.ts";
import { endBackground } from "./commands/run-group.ts";
import { createMcpServer } from "./mcp-server.ts";
import { CallTransport } from "./mcp-transport.ts";
import { hostRouter } from "./router.ts";

/** A hub calls at least twice a minute. A relay that outlives it still answers the socket's own pings. */
const SILENCE_MS = tunable("TOWLINE_SILENCE_MS", 90_000);
/** How long the roots' real paths are trusted before their links are followed again. */
const RESOLVED_MS = 1000;
/** A sandbox that revokes a link closes its socket first, and takes the token until it has stored the revocation. */
const REVOCATION_MS = 2000;
const DRAINED_EVERY_MS = 100;

/** Serves one hub. */
export class DeviceLink {
  private readonly transport = new CallTransport();
  private readonly hub: HubSocket;
  private pushed?: PushedScopes;
  private current: Permissions;
  private resolvedAt = 0;
  /** Open sockets, and calls in flight, which may outlast their socket. */
  private work = 0;
  private readonly handler = new RPCHandler(hostRouter, {
    interceptors: [
      ({ next }) => {
        this.work++;
        return next().finally(() => this.work--);
      },
    ],
    clientInterceptors: [
      ({ next, path, context }) =>
        next().catch((error: unknown) => {
          auditInvalidInput(this.link.sandboxId, path.join("."), error, context.log);
          throw error;
        }),
    ],
  });

  constructor(
    readonly link: Link,
    private readonly log: Log,
  ) {
    this.current = new Permissions(link, undefined);
    void createMcpServer({ log, permissions: this.permissions }).connect(this.transport);
    this.hub = new HubSocket({
      hub: link,
      path: ROUTES.connect,
      afterNormalCloseMs: link.towline ? 0 : REVOCATION_MS,
      log,
      onOpen: (socket, accepted) => this.serve(socket, accepted),
      onChange: ({ state }) => state === "refused" && this.push(undefined),
    });
  }

  /** The state file is looked at for every call, so that a narrowed ceiling never waits for a reload. */
  readonly permissions = (): Permissions => {
    const stored = deviceState.read().state.links.find(({ token, disabled }) => token === this.link.token && !disabled);
    const link = stored ?? { ...this.link, ceiling: { scopes: [], roots: [] } };
    const before = this.current;
    if (before.link === link && before.pushed === this.pushed && performance.now() - this.resolvedAt < RESOLVED_MS)
      return before;
    this.current = new Permissions(link, this.pushed);
    this.resolvedAt = performance.now();
    if (before.scopes.some((scope) => !this.current.has(scope))) this.transport.cancelAll();
    if (before.has("shell") && !this.current.has("shell")) endBackground(this.link.sandboxId);
    return this.current;
  };

  status(): LinkStatus {
    const { link, scopes, roots } = this.permissions();
    const { sandboxId, url, id } = link;
    return {
      sandboxId,
      sandboxUrl: url,
      id,
      connection: this.hub.connection,
      ceiling: ceilingOf(link),
      effective: { scopes, roots },
    };
  }

  /** Serves the open socket until the hub has moved to a successor's, and returns once the last call has ended. */
  async drain(): Promise<void> {
    this.hub.retire();
    await pollFor(() => this.work === 0, Number.POSITIVE_INFINITY, DRAINED_EVERY_MS);
  }

  stop(): void {
    this.transport.cancelAll();
    endBackground(this.link.sandboxId);
    this.hub.stop();
  }

  private push(scopes: PushedScopes | undefined): void {
    this.pushed = scopes;
    this.permissions();
  }

  private serve(socket: WebSocket, accepted: () => void): void {
    this.work++;
    socket.once("close", (code) => {
      this.work--;
      // A retired link reports no change of its connection, and its commands may still be running.
      if (code === CLOSE.refused) this.push(undefined);
    });
    const silence = setTimeout(() => socket.terminate(), SILENCE_MS);
    socket.on("message", () => silence.refresh()).once("close", () => clearTimeout(silence));
    const push = (scopes: PushedScopes): void => {
      this.push(scopes);
      accepted();
    };
    void this.handler.upgrade(socket, {
      context: { socket, push, transport: this.transport, log: this.log, permissions: this.permissions },
    });
    const hello: Hello = {
      type: "hello",
      token: this.link.token,
      version: build.version,
      capabilities: Object.values(CAPABILITY),
    };
    socket.send(JSON.stringify(hello));
  }
}
