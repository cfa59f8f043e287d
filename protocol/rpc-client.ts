import { createORPCClient } from "@orpc/client";
import { RPCLink, type RPCLinkOptions } from "@orpc/client/websocket";
import type { AnyContractRouter, ContractRouterClient } from "@orpc/contract";

type OrpcSocket = RPCLinkOptions<object>["websocket"];

const OPEN = 1;
const CLOSING = 2;

/** An oRPC client on a browser's WebSocket or on one from `ws`. Calls in flight fail when the socket closes. */
export function rpcClient<Contract extends AnyContractRouter>(socket: {
  readyState: number;
  send(data: string): void;
}): ContractRouterClient<Contract> {
  const real = socket as OrpcSocket;
  const websocket: OrpcSocket = {
    addEventListener: real.addEventListener.bind(real),
    removeEventListener: real.removeEventListener.bind(real),
    send: real.send.bind(real),
    // Cancelling a call on a closing socket would make oRPC throw inside an abort listener, where nothing can catch
    // it. Such a socket drops what it is sent, and its `close` then fails the calls.
    get readyState() {
      return real.readyState === CLOSING ? OPEN : real.readyState;
    },
  };
  return createORPCClient(new RPCLink({ websocket }));
}
