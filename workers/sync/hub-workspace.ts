import type { Socket } from "node:net";
import { implement, ORPCError } from "@orpc/server";
import { RPCHandler } from "@orpc/server/ws";
import { BYTE_STREAM_OPTIONS, carryStream } from "../../link/byte-stream.ts";
import { HubSocket } from "../../link/hub-socket.ts";
import type { Route } from "../../link/hub-url.ts";
import { openSocket } from "../../link/websocket.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import { namespaceId } from "../../platform/namespace.ts";
import type { Connection } from "../../protocol/connection.ts";
import type { HubAccess } from "../../protocol/enrolment.ts";
import { PAIRING_ROUTES, pairingContract } from "../../protocol/pairing-contract.ts";
import { SYNC_HEADER } from "../../protocol/wire.ts";
import type { Workspace, WorkspaceEvents } from "./workspace.ts";

const served = implement(pairingContract).$context<{ events: WorkspaceEvents; network: string; accepted(): void }>();

const handler = new RPCHandler(
  served.router({
    setPorts: served.setPorts.handler(({ input, context }) => {
      context.accepted();
      context.events.onPorts(input.ports, input.network === context.network);
    }),
    setRepositories: served.setRepositories.handler(({ input, context }) => context.events.onRepositories(input)),
    run: served.run.handler(({ input, context }) =>
      context.events.onCommand(input).catch((error: unknown) => {
        throw new ORPCError("BAD_REQUEST", { message: messageOf(error) });
      }),
    ),
  }),
);

/** A Towline hub's workspace: lists and commands come on one socket, and each byte stream has its own. */
export class HubWorkspace implements Workspace {
  private readonly control: HubSocket;
  private readonly headers: Record<string, string>;

  constructor(hub: HubAccess, events: WorkspaceEvents, log: Log) {
    const network = namespaceId("net");
    this.headers = { [SYNC_HEADER]: hub.token };
    this.control = new HubSocket({
      hub,
      path: PAIRING_ROUTES.control,
      socket: { headers: this.headers },
      log,
      onOpen: (socket, accepted) => void handler.upgrade(socket, { context: { events, network, accepted } }),
      onChange: events.onConnection,
    });
  }

  get connection(): Connection {
    return this.control.connection;
  }

  get route(): Route | undefined {
    return this.control.route;
  }

  forward(port: number, local: Socket): Promise<void> {
    return this.carry(`${PAIRING_ROUTES.forward}?port=${port}`, local);
  }

  uploadPack(repository: string, local: Socket): Promise<void> {
    return this.carry(`${PAIRING_ROUTES.git}?${new URLSearchParams({ repository })}`, local);
  }

  stop(): void {
    this.control.stop();
  }

  private async carry(path: string, local: Socket): Promise<void> {
    const { route, headers } = this;
    if (!route) throw new Error("the hub is not connected");
    // Masks guard against proxies that misread frames, and plain HTTP is only ever loopback. A mask of zeros is free.
    const generateMask = route.url.startsWith("http:") ? (mask: Buffer) => void mask.fill(0) : undefined;
    carryStream(await openSocket(route, path, { ...BYTE_STREAM_OPTIONS, headers, generateMask }), local);
  }
}
