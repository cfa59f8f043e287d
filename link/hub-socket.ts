import type { WebSocket } from "ws";
import { messageOf } from "../platform/errors.ts";
import type { Log } from "../platform/log.ts";
import { sleep } from "../platform/time.ts";
import type { Connection } from "../protocol/connection.ts";
import { CLOSE } from "../protocol/wire.ts";
import { redialDelay } from "./backoff.ts";
import type { Route } from "./hub-url.ts";
import { type Destination, resolveRoute } from "./resolver.ts";
import { openSocket, type SocketOptions, UpgradeRefused } from "./websocket.ts";

export interface HubSocketOptions {
  hub: Destination;
  path: string;
  socket?: SocketOptions;
  log: Log;
  /** The least wait before dialling again, once the hub has closed the socket normally. */
  afterNormalCloseMs?: number;
  /** Serves one connection. Call `accepted` once the hub has taken it; until then it does not count as open. */
  onOpen(socket: WebSocket, accepted: () => void, route: Route): void;
  onChange?(connection: Connection): void;
}

/** A connection that held this long ends an outage. */
const SETTLED_MS = 5000;
/** A proxy may answer 401 by mistake; a hub that says it this often in a row means it. */
const REFUSALS = 3;
const REVOKED = "the hub has revoked this machine's access";

/** Keeps one WebSocket to a hub open, asking the resolver again before every dial. */
export class HubSocket {
  connection: Connection = { state: "connecting", since: Date.now() };
  /** Where the open socket leads. It has been vouched for, so further connections may use it while this one lasts. */
  route?: Route;
  private socket?: WebSocket;
  private readonly stopped = new AbortController();

  constructor(private readonly options: HubSocketOptions) {
    void this.run();
  }

  /** Dials no more, and leaves the open socket to finish its work. */
  retire(): void {
    this.stopped.abort();
  }

  stop(): void {
    this.retire();
    this.socket?.terminate();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopped;
    let waited = 0;
    let refusals = 0;
    while (!signal.aborted) {
      let problem: string;
      let leastDelay = 0;
      try {
        const { code, heldMs } = await this.connectOnce(signal);
        refusals = code === CLOSE.refused ? REFUSALS : 0;
        if (code === CLOSE.normal) leastDelay = this.options.afterNormalCloseMs ?? 0;
        if (heldMs >= SETTLED_MS) waited = 0;
        problem = `the connection closed (code ${code})`;
      } catch (error) {
        refusals = error instanceof UpgradeRefused && [401, 403].includes(error.status) ? refusals + 1 : 0;
        problem = messageOf(error);
      }
      this.route = undefined;
      if (refusals >= REFUSALS) return this.change({ state: "refused", since: Date.now(), problem: REVOKED });
      const since = this.connection.state === "connecting" ? this.connection.since : Date.now();
      this.change({ state: "connecting", since, problem });
      const delay = Math.max(leastDelay, redialDelay(waited));
      waited += delay;
      await sleep(delay, signal);
    }
  }

  private async connectOnce(signal: AbortSignal): Promise<{ code: number; heldMs: number }> {
    const route = await resolveRoute(this.options.hub, signal);
    const socket = await openSocket(route, this.options.path, { ...this.options.socket, signal });
    const opened = performance.now();
    const closed = new Promise<number>((resolve) => socket.once("close", resolve));
    const accepted = (): void => {
      if (socket.readyState !== socket.OPEN || this.route === route) return;
      this.route = route;
      this.change({ state: "open", since: Date.now(), via: route.url });
    };
    this.socket = socket;
    try {
      signal.throwIfAborted();
      this.options.onOpen(socket, accepted, route);
    } catch (error) {
      socket.terminate();
      throw error;
    }
    return { code: await closed, heldMs: performance.now() - opened };
  }

  /** An outage is logged when its cause changes, not at every dial. */
  private change(next: Connection): void {
    const describe = (connection: Connection): string =>
      connection.state === "open" ? "connected" : `not connected: ${connection.problem}`;
    const changed = describe(next) !== describe(this.connection);
    this.connection = next;
    if (!changed || this.stopped.signal.aborted) return;
    this.options.log.info(describe(next));
    this.options.onChange?.(next);
  }
}
