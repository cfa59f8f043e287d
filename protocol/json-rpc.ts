export type RequestId = string | number;

export interface JsonRpcMessage {
  jsonrpc: "2.0";
  /** Absent on a notification. */
  id?: RequestId;
  /** Absent on a response. */
  method?: string;
  params?: Record<string, unknown>;
}

export const RPC_ERROR = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  server: -32000,
  cancelled: -32800,
} as const;

/** Whatever carries a message on walks it by recursion. */
const MAX_DEPTH = 64;

export const CANCELLED = "notifications/cancelled";

export function isJsonRpcMessage(value: unknown): value is JsonRpcMessage {
  if (!isObject(value) || value.jsonrpc !== "2.0") return false;
  const { id, method, params } = value;
  if (id !== undefined && typeof id !== "string" && typeof id !== "number") return false;
  if (method === undefined) return "result" in value || "error" in value;
  return typeof method === "string" && (params === undefined || (isObject(params) && isShallow(params, MAX_DEPTH)));
}

export function rpcError(id: RequestId | undefined, code: number, message: string): object {
  return { jsonrpc: "2.0", id: id ?? null, error: { code, message } };
}

/** The answer to what `isJsonRpcMessage` refused. */
export function invalidMessage(value: unknown): object {
  const id = isObject(value) && (typeof value.id === "string" || typeof value.id === "number") ? value.id : undefined;
  return rpcError(
    id,
    RPC_ERROR.invalidRequest,
    'Send one JSON-RPC message: an object with "jsonrpc": "2.0", a method, and params as an object nested at most 64 deep.',
  );
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isShallow(value: unknown, depth: number): boolean {
  return (
    typeof value !== "object" ||
    value === null ||
    (depth > 0 && Object.values(value).every((child) => isShallow(child, depth - 1)))
  );
}
