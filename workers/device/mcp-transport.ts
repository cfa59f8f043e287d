import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { isJSONRPCRequest, type JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import {
  CANCELLED,
  invalidMessage,
  isJsonRpcMessage,
  type RequestId,
  RPC_ERROR,
  rpcError,
} from "../../protocol/json-rpc.ts";

interface Call {
  /** The id that the caller used. */
  id: RequestId;
  settle(reply: object): void;
}

/** Past this, a hub is flooding the machine rather than using it. */
const MAX_CALLS = 1024;

/**
 * Turns the SDK's stream of messages into one call with one reply. Several clients share the server and number
 * their requests alike, so each request gets an id of ours. The SDK answers neither a malformed request nor a
 * cancelled one, so both are settled here.
 */
export class CallTransport implements Transport {
  onmessage?: Transport["onmessage"];
  private readonly calls = new Map<RequestId, Call>();
  private lastId = 0;

  async start(): Promise<void> {}

  async close(): Promise<void> {
    this.cancelAll();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message || message.id === undefined) return;
    const call = this.calls.get(message.id);
    this.calls.delete(message.id);
    call?.settle({ ...message, id: call.id });
  }

  /** `onCancel` is given the function that cancels this call. */
  call(message: unknown, onCancel: (cancel: () => void) => void): Promise<object> | object | undefined {
    if (!isJsonRpcMessage(message)) return invalidMessage(message);
    const { id, method, params } = message;
    if (id === undefined || method === undefined)
      return method === CANCELLED ? this.cancelByCallerId(params?.requestId) : undefined;
    const request = { jsonrpc: "2.0", id: ++this.lastId, method, ...(params && { params }) };
    if (!isJSONRPCRequest(request)) return invalidMessage(message);
    if (this.calls.size >= MAX_CALLS)
      return rpcError(id, RPC_ERROR.server, `${MAX_CALLS} calls are running on this machine. Wait for some to end.`);
    return new Promise((settle) => {
      this.calls.set(request.id, { id, settle });
      onCancel(() => this.cancel(request.id));
      this.onmessage?.(request);
    });
  }

  cancelAll(): void {
    for (const ours of this.calls.keys()) this.cancel(ours);
  }

  /** When two callers use the id, nothing says whose call is meant, and neither is touched. */
  private cancelByCallerId(id: unknown): undefined {
    const [match, rival] = [...this.calls].filter(([, call]) => call.id === id);
    if (match && !rival) this.cancel(match[0]);
  }

  private cancel(ours: RequestId): void {
    const call = this.calls.get(ours);
    if (!call) return;
    this.calls.delete(ours);
    this.onmessage?.({ jsonrpc: "2.0", method: CANCELLED, params: { requestId: ours } });
    call.settle(rpcError(call.id, RPC_ERROR.cancelled, "The call was cancelled."));
  }
}
