import { createORPCClient } from "@orpc/client";
import { RPCLink, type RPCLinkOptions } from "@orpc/client/websocket";
import type { AnyContractRouter, ContractRouterClient } from "@orpc/contract";

/** An oRPC client on a browser's WebSocket or on one from `ws`. Calls in flight fail when the socket closes. */
export function rpcClient<Contract extends AnyContractRouter>(socket: {
  readyState: number;
  send(data: string): void;
}): ContractRouterClient<Contract> {
  return createORPCClient(new RPCLink({ websocket: socket as RPCLinkOptions<object>["websocket"] }));
}
