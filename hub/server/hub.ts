import type { Log } from "../../platform/log.ts";
import type { TowlineHub } from "../../protocol/enrolment.ts";
import type { Credentials } from "./credentials.ts";
import type { Database } from "./database.ts";
import type { Events } from "./events.ts";
import type { HubAddress } from "./http/listen.ts";
import type { HttpRoute, SocketRoute } from "./http/route.ts";
import type { Machines } from "./machines/machines.ts";
import type { PairingCodes } from "./pairing-codes.ts";

export interface HubOptions {
  /** The folder that pairings mirror. Without it the hub serves machines alone. */
  workspace?: string;
  port?: number;
  listen?: string;
  publicUrl?: string;
  /** False when a proxy on a network that is trusted ends TLS in front of a listener that is not on loopback. */
  tls?: boolean;
  /** Ports to mirror although no process in the workspace listens on them. */
  expose?: number[];
  /** A folder of signed releases to serve. */
  feed?: string;
}

/** What the parts of the hub share. */
export interface Hub {
  options: HubOptions;
  /** The hub's own state folder. */
  folder: string;
  address: HubAddress;
  /** What an enrolment's answer tells a machine about this hub. */
  identity: TowlineHub;
  log: Log;
  db: Database;
  credentials: Credentials;
  codes: PairingCodes;
  events: Events;
  machines: Machines;
}

/** One part of the hub. It may also have routers, which `features.ts` puts into the API. */
export interface Feature {
  routes?: HttpRoute[];
  sockets?: SocketRoute[];
  close?(): void | Promise<void>;
}
