// The API as JSON-RPC 2.0 over a WebSocket, for scripts.
import { ORPCError } from "@orpc/server";
import { createInvalidRequestResponse, createJSONRPCErrorResponse, JSONRPCServer } from "json-rpc-2.0";
import type { WebSocket } from "ws";
import { messageOf } from "../../../platform/errors.ts";
import { ALIASES, describeMethods, procedures } from "../../../protocol/api/methods.ts";
import { RPC_ERROR } from "../../../protocol/json-rpc.ts";
import { MAX_REQUEST_BYTES, ROUTES } from "../../../protocol/wire.ts";
import { type Caller, callerOf } from "../api.ts";
import type { SocketRoute } from "../http/route.ts";
import type { CallMethod } from "./call-method.ts";

const MAX_SUBSCRIPTIONS = 256;
const FORBIDDEN = -32001;

/** One client's socket, and the streams that it has opened. */
class Peer {
  readonly running = new Set<AbortController>();
  readonly subscriptions = new Map<number, AbortController>();
  private lastSubscription = 0;

  constructor(
    readonly socket: WebSocket,
    readonly caller: Caller,
  ) {
    socket.once("close", () => {
      for (const controller of [...this.running, ...this.subscriptions.values()]) controller.abort();
    });
  }

  /** Settles once the message has left, so a slow reader slows its own streams and fills no buffer. */
  send(message: unknown): Promise<unknown> {
    return new Promise((resolve) => this.socket.send(JSON.stringify(message), resolve));
  }

  /** Gives the subscription's number, and the function that starts its notifications. */
  subscribe(items: AsyncIterable<unknown>, controller: AbortController): [number, () => Promise<void>] {
    if (this.subscriptions.size >= MAX_SUBSCRIPTIONS) {
      controller.abort();
      throw new Error(`This socket has ${MAX_SUBSCRIPTIONS} subscriptions. End some with rpc.unsubscribe.`);
    }
    const subscription = ++this.lastSubscription;
    this.subscriptions.set(subscription, controller);
    const notify = (params: object): Promise<unknown> =>
      this.send({ jsonrpc: "2.0", method: "subscription", params: { subscription, ...params } });
    const pump = async (): Promise<void> => {
      try {
        for await (const result of items) {
          if (controller.signal.aborted) break;
          await notify({ result });
        }
        await notify({ done: true });
      } catch (error) {
        await notify({ done: true, error: messageOf(error) });
      }
      this.subscriptions.delete(subscription);
    };
    return [subscription, pump];
  }
}

interface Request {
  peer: Peer;
  /** Run once the answer has been sent: a client must learn a subscription's number before its first item. */
  afterwards: (() => Promise<void>)[];
}

export function jsonRpcSocket(callMethod: CallMethod): SocketRoute {
  const server = new JSONRPCServer<Request>({ errorListener: () => {} });
  server.mapErrorToJSONRPCErrorResponse = (id, error: unknown) =>
    createJSONRPCErrorResponse(id, errorCode(error), messageOf(error));
  server.addMethod("rpc.discover", () => ({ methods: describeMethods(), aliases: ALIASES }));
  server.addMethod("rpc.unsubscribe", (params, { peer }) => peer.subscriptions.get(params?.subscription)?.abort());
  for (const [alias, name] of [...procedures().map(([name]) => [name, name] as const), ...Object.entries(ALIASES)]) {
    server.addMethod(alias, async (params: unknown, { peer, afterwards }) => {
      const controller = new AbortController();
      peer.running.add(controller);
      const result = await callMethod(name, params, peer.caller, controller.signal).finally(() =>
        peer.running.delete(controller),
      );
      if (!(result instanceof Object && Symbol.asyncIterator in result)) return result;
      const [subscription, pump] = peer.subscribe(result as AsyncIterable<unknown>, controller);
      afterwards.push(pump);
      return { subscription };
    });
  }

  return {
    path: ROUTES.jsonRpc,
    access: ["owner", "viewer", "agent"],
    options: { maxPayload: MAX_REQUEST_BYTES },
    accept(socket, request) {
      const peer = new Peer(socket, callerOf(request));
      socket.on("message", async (data) => {
        const afterwards: Request["afterwards"] = [];
        const text = data.toString();
        const answer = await server
          .receiveJSON(text, { peer, afterwards })
          .then(undefined, () => createInvalidRequestResponse({}));
        // The library unwraps the answer to a batch of one.
        if (answer) void peer.send(/^\s*\[/.test(text) && "id" in answer && answer.id !== null ? [answer] : answer);
        for (const start of afterwards) void start();
      });
    },
  };
}

function errorCode(error: unknown): number {
  if (!(error instanceof ORPCError)) return RPC_ERROR.server;
  if (error.code === "FORBIDDEN") return FORBIDDEN;
  return error.data?.issues ? RPC_ERROR.invalidParams : RPC_ERROR.server;
}
