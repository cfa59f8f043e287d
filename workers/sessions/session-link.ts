import { EventEmitter, once } from "node:events";
import { RPCHandler } from "@orpc/server/ws";
import type { WebSocket } from "ws";
import { HubSocket } from "../../link/hub-socket.ts";
import { textChannel } from "../../link/text-channel.ts";
import { openSocket, type SocketOptions } from "../../link/websocket.ts";
import { messageOf } from "../../platform/errors.ts";
import { isLoopback } from "../../platform/listeners.ts";
import type { Log } from "../../platform/log.ts";
import { sleep } from "../../platform/time.ts";
import type { Connection } from "../../protocol/connection.ts";
import type { PushedScopes } from "../../protocol/host-contract.ts";
import { type HostReport, KEPT_ENDED, MAX_SESSIONS, SESSION_HOST_ROUTE } from "../../protocol/session-host-contract.ts";
import type { ProjectReference } from "../../protocol/session-work.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { Permissions } from "../../state/permissions.ts";
import { allowedDir } from "../../state/session-places.ts";
import { sessionsState } from "../../state/sessions.ts";
import { fleetOffer } from "./fence/offer.ts";
import type { HeldSession } from "./held-session.ts";
import type { KindCatalogue } from "./kind-catalogue.ts";
import { Contexts } from "./projects/contexts.ts";
import { sessionRouter } from "./router.ts";
import type { Sessions } from "./sessions.ts";
import { ViewerRelay } from "./viewer-relay.ts";

const REPORT_GAP_MS = 25;

const handler = new RPCHandler(sessionRouter);

/** Serves one hub, which sees only the sessions that it asked for. */
export class SessionLink {
  readonly id: string;
  readonly contexts: Contexts;
  private readonly hub: HubSocket;
  private readonly events = new EventEmitter<{ change: [] }>();
  private pushed?: PushedScopes;
  private relay?: ViewerRelay;

  constructor(
    private readonly link: Link,
    readonly sessions: Sessions,
    readonly kinds: KindCatalogue,
    log: Log,
  ) {
    this.id = link.sandboxId;
    this.contexts = new Contexts(link, () => this.projects(), log);
    this.hub = new HubSocket({
      hub: link,
      path: SESSION_HOST_ROUTE,
      socket: { headers: { authorization: `Bearer ${link.token}` } },
      log,
      onOpen: (socket, accepted) => {
        this.serve(socket);
        accepted();
      },
    });
  }

  get connection(): Connection {
    return this.hub.connection;
  }

  /**
   * The link's permissions, when they include sessions. The state file is read anew, so no change waits for a reload.
   * For the machine's owner the ceiling alone decides.
   */
  allowed(forOwner = false): Permissions {
    const stored = deviceState.read().state.links.find(({ token, disabled }) => token === this.link.token && !disabled);
    const pushed = forOwner ? { sessions: "on" as const } : this.pushed;
    const permissions = new Permissions(stored ?? { ...this.link, ceiling: { scopes: [], roots: [] } }, pushed);
    permissions.need("sessions");
    return permissions;
  }

  get isRemote(): boolean {
    return !isLoopback(new URL(this.hub.route?.url ?? this.link.url).hostname);
  }

  /** Opens a further socket, by the route of the one that is open. */
  async dial(path: string, options: SocketOptions): Promise<WebSocket> {
    if (!this.hub.route) throw new Error("The hub is not connected.");
    return openSocket(this.hub.route, path, { ...options, headers: { authorization: `Bearer ${this.link.token}` } });
  }

  own(id: string): HeldSession {
    this.allowed();
    return this.askedFor(id);
  }

  /** A session that this hub started, whatever it may do now. */
  askedFor(id: string): HeldSession {
    const session = this.sessions.get(id);
    if (session?.record.link !== this.id) throw new Error("This machine has no such session.");
    return session;
  }

  /** A session that the hub may watch and type into: its own, in a folder that is still open to it. */
  admit(id: string): HeldSession {
    const permissions = this.allowed();
    const session = this.askedFor(id);
    allowedDir(permissions, session.record);
    return session;
  }

  push(scopes: PushedScopes): void {
    this.pushed = scopes;
    this.review();
  }

  /** Applies a change to the ceiling or the grant. */
  review(): void {
    this.relay?.review();
    this.contexts.review();
    this.changed();
  }

  changed(): void {
    this.events.emit("change");
  }

  async *reports(signal?: AbortSignal): AsyncGenerator<HostReport> {
    await this.kinds.refresh();
    for (let last = ""; !signal?.aborted; await sleep(REPORT_GAP_MS)) {
      const report = this.report();
      const text = JSON.stringify(report);
      if (text === last) await once(this.events, "change", { signal }).catch(() => {});
      else yield report;
      last = text;
    }
  }

  stop(): void {
    this.hub.stop();
    this.contexts.stop();
  }

  /** The projects that this link has sessions of, while it may run any. */
  private projects(): ProjectReference[] {
    try {
      this.allowed();
    } catch {
      return [];
    }
    return this.sessions.all().flatMap(({ record }) => (record.link === this.id && record.project) || []);
  }

  private report(): HostReport {
    let roots: string[];
    try {
      ({ roots } = this.allowed());
    } catch (error) {
      return { ready: false, problem: messageOf(error), kinds: [], roots: [] };
    }
    const { state, problem: damage } = sessionsState.read();
    const noRoots =
      "No folder on this machine is open to this hub. Its owner can open one with: towline device allow --root DIR";
    const problem = damage ? `${damage.message} ${damage.remedy}` : roots.length === 0 ? noRoots : undefined;
    const own = this.sessions.all().filter(({ record }) => record.link === this.id);
    return {
      ready: problem === undefined,
      problem,
      kinds: this.kinds.offered,
      roots,
      limit: Math.min(state.limits.link, state.limits.machine),
      fleet: fleetOffer(this),
      sessions: own.slice(-(MAX_SESSIONS + KEPT_ENDED)).map(({ view }) => view),
    };
  }

  private serve(socket: WebSocket): void {
    this.pushed = undefined;
    this.relay = new ViewerRelay(socket, (id) => this.admit(id));
    void handler.upgrade(textChannel(socket), { context: { link: this } });
  }
}
