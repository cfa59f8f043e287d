import type { HubClient, hubContract } from "../../../protocol/api/contract.ts";
import type { Token } from "../../../protocol/api/tokens.ts";
import { PANEL_LOGIN_ROUTE } from "../../../protocol/panel.ts";
import { rpcClient } from "../../../protocol/rpc-client.ts";
import { BEARER_SUBPROTOCOL, ROUTES, SUBPROTOCOL } from "../../../protocol/wire.ts";
import { forgetToken, keepToken, onSignOutElsewhere, storedToken } from "./login.ts";
import { hubUrl } from "./storage.ts";
import { Store, useStore } from "./store.ts";

export interface Connection {
  phase: "connecting" | "online" | "offline" | "signedOut";
  /** Present while online. */
  api?: HubClient;
  /** Who this browser is to the hub, from the first connection on. */
  self?: Token;
  /** Why the hub turned this browser away. */
  problem?: string;
}

const BEAT_MS = 5000;
const ANSWER_MS = 10_000;
const LONGEST_WAIT_MS = 2000;

export const connection = new Store<Connection>({ phase: "connecting" });
/** The families whose lists have just changed. */
export const changes = new Store<string[]>([]);

let token = "";

/** The API, for something that the user has just asked for. */
export function api(): HubClient {
  if (!connection.value.api) throw new Error("The hub cannot be reached. Try again once the panel has reconnected.");
  return connection.value.api;
}

export function useIsOwner(): boolean {
  return useStore(connection).self?.kind === "owner";
}

export function openSocket(route: string): WebSocket {
  const url = new URL(`.${route}`, hubUrl);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url, [SUBPROTOCOL, BEARER_SUBPROTOCOL + token]);
}

/** How long to wait after that many failed dials in a row. */
export function redialDelay(failures: number): number {
  return Math.min(LONGEST_WAIT_MS, 100 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Stays connected with the stored token for as long as the hub takes it. */
export async function connect(): Promise<void> {
  token = storedToken() ?? "";
  if (!token) return connection.set({ phase: "signedOut" });
  connection.set({ phase: "connecting" });
  onSignOutElsewhere(token, () => location.reload());
  for (let failures = 0; ; failures++) {
    if (await serveOneSocket()) failures = 0;
    connection.update({ phase: "offline", api: undefined });
    const refusal = await askForRefusal();
    if (refusal?.status === 401) {
      forgetToken(token);
      const problem = "That login has expired, was revoked, or is not this hub's. Use a new link.";
      return connection.set({ phase: "signedOut", problem });
    }
    connection.update({ problem: refusal?.error });
    await new Promise((resolve) => setTimeout(resolve, redialDelay(failures)));
  }
}

export function signOut(): void {
  forgetToken(token);
  location.reload();
}

/** Returns when the socket has closed or gone silent, and says whether it ever worked. */
async function serveOneSocket(): Promise<boolean> {
  const socket = openSocket(ROUTES.rpc);
  const client = rpcClient<typeof hubContract>(socket);
  const lifetime = new AbortController();
  const { signal } = lifetime;
  const end = (): void => lifetime.abort();
  socket.addEventListener("close", end);

  // A page cannot see pings, and a socket that a sleep has broken stays open, so it asks.
  let silence: number | undefined;
  const expectAnswer = (): void => {
    silence ??= setTimeout(end, ANSWER_MS);
  };
  socket.addEventListener("message", () => {
    clearTimeout(silence);
    silence = undefined;
  });
  const probe = (): void => {
    expectAnswer();
    client.token.self().catch(end);
  };
  const beat = setInterval(probe, BEAT_MS);
  for (const event of ["online", "visibilitychange"]) addEventListener(event, probe, { signal });
  expectAnswer();

  let worked = false;
  async function follow(): Promise<void> {
    const [self, stream] = await Promise.all([client.token.self(), client.event.changes()]);
    if (self.kind === "owner" && !connection.value.self) keepToken(token);
    for await (const families of stream) {
      if (signal.aborted) return;
      // Lists are read only once changes are being heard, so that none falls in between.
      if (worked) changes.set(families);
      else connection.set({ phase: "online", api: client, self });
      worked = true;
    }
  }
  follow().then(end, end);

  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  clearInterval(beat);
  clearTimeout(silence);
  socket.close();
  return worked;
}

/** The hub's own reason for refusing this browser. An unreachable hub, or a proxy's error page, gives none. */
async function askForRefusal(): Promise<{ status: number; error: string } | undefined> {
  try {
    const response = await fetch(new URL(`.${PANEL_LOGIN_ROUTE}`, hubUrl), {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      redirect: "error",
      signal: AbortSignal.timeout(LONGEST_WAIT_MS * 2),
    });
    const { error } = await response.json();
    return typeof error === "string" ? { status: response.status, error } : undefined;
  } catch {
    return undefined;
  }
}
