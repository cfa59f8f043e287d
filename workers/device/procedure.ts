import { implement } from "@orpc/server";
import type { WebSocket } from "ws";
import { hostContract, type PushedScopes } from "../../protocol/host-contract.ts";
import type { ToolHost } from "./mcp-server.ts";
import type { CallTransport } from "./mcp-transport.ts";

/** The link and the socket that a call came in on. */
export interface CallContext extends ToolHost {
  socket: WebSocket;
  transport: CallTransport;
  push(scopes: PushedScopes): void;
}

export const host = implement(hostContract).$context<CallContext>();
