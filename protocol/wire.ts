// Names and limits that both ends of a connection share.

export const ROUTES = {
  health: "/health",
  enroll: "/system/hosts/enroll",
  connect: "/system/hosts/connect",
  rpc: "/rpc",
  jsonRpc: "/ws",
  agentTools: "/mcp/hub",
} as const;

export function mcpPath(machine: string): string {
  return `/mcp/hosts/${machine}`;
}

export const PAIR_HEADER = "x-intentic-pair";
export const SYNC_HEADER = "x-intentic-sync";

/** A browser cannot set a header on a WebSocket, so it offers `towline` and this prefix with its token as subprotocols. */
export const SUBPROTOCOL = "towline";
export const BEARER_SUBPROTOCOL = "bearer.";

export const CLOSE = {
  /** Replaced by a newer connection, or revoked just now: the next dial tells which. */
  normal: 1000,
  goingAway: 1001,
  /** The token is not valid and never will be. A fault that may pass must not use this. */
  refused: 1008,
  tryAgain: 1013,
} as const;

/** The largest MCP request that a hub takes. */
export const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
/** The largest WebSocket message: room for the largest request, escaped again inside oRPC's frame. */
export const MAX_FRAME_BYTES = 4 * MAX_REQUEST_BYTES;

/** What a Towline agent announces in its hello, beyond upstream's contract. */
export const CAPABILITY = {
  /** The machine enforces limits that its owner set on it. */
  ceiling: "ceiling",
  vitals: "vitals",
} as const;
