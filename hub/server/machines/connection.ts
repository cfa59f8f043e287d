import type { WebSocket } from "ws";
import type { HostClient, hostContract } from "../../../protocol/host-contract.ts";
import { rpcClient } from "../../../protocol/rpc-client.ts";
import { CLOSE } from "../../../protocol/wire.ts";

/** One socket from a machine, on which the hub is the oRPC client. */
export class MachineConnection {
  private readonly host: HostClient;
  private calls = 0;
  private replaced = false;

  constructor(readonly socket: WebSocket) {
    this.host = rpcClient<typeof hostContract>(socket);
  }

  /** Makes calls that keep this socket open even after a newer one has taken its place, as during an upgrade. */
  async use<Result>(calls: (host: HostClient) => Promise<Result>): Promise<Result> {
    this.calls++;
    try {
      return await calls(this.host);
    } finally {
      this.calls--;
      this.closeIfDone();
    }
  }

  /** Like `use`, for a streamed answer. */
  async *stream<Item>(open: (host: HostClient) => Promise<AsyncIterable<Item>>): AsyncGenerator<Item> {
    this.calls++;
    try {
      yield* await open(this.host);
    } finally {
      this.calls--;
      this.closeIfDone();
    }
  }

  replace(): void {
    this.replaced = true;
    this.closeIfDone();
  }

  private closeIfDone(): void {
    if (this.replaced && this.calls === 0) this.socket.close(CLOSE.normal, "replaced");
  }
}
