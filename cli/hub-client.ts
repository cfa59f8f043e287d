import type { WebSocket } from "ws";
import type { Route } from "../link/hub-url.ts";
import { type Destination, resolveRoute } from "../link/resolver.ts";
import { openSocket, UpgradeRefused } from "../link/websocket.ts";
import { codeOf, messageOf } from "../platform/errors.ts";
import type { HubClient, hubContract } from "../protocol/api/contract.ts";
import { rpcClient } from "../protocol/rpc-client.ts";
import { ROUTES } from "../protocol/wire.ts";
import { chosenHubLogin, localHubLogin } from "../state/hub-login.ts";

export type HubLogin = Destination & { token: string };

/** The hub cannot be reached now, and may be later. */
export class HubAway extends Error {}

export interface HubSession {
  api: HubClient;
  route: Route;
  /** Opens another socket to the same hub, as the same caller. */
  open(path: string): Promise<WebSocket>;
}

/** The hub given to `hub login`, or else the one in this home. */
export function hubLogin(): HubLogin {
  const login = chosenHubLogin.require().hub ?? localHubLogin.require().hub;
  if (!login)
    throw new Error(
      'There is no hub here. Start one with "towline up" or "towline hub serve", or name one with "towline hub login".',
    );
  return login;
}

export async function withHub<Result>(
  use: (hub: HubSession) => Promise<Result>,
  login: HubLogin = hubLogin(),
): Promise<Result> {
  const explain = (error: unknown): never => {
    if (error instanceof UpgradeRefused && error.status === 401) {
      throw new Error(
        `The hub at ${login.url} refused this token: it has expired or was revoked. Get another, and run: towline hub login LINK`,
      );
    }
    const reason = codeOf(error) === "ECONNREFUSED" ? "is not running" : `cannot be reached (${messageOf(error)})`;
    throw new HubAway(`The hub at ${login.url} ${reason}. Start it with "towline up" or "towline hub serve".`);
  };
  const route = await resolveRoute(login).catch(explain);
  const open = (path: string): Promise<WebSocket> =>
    openSocket(route, path, { headers: { authorization: `Bearer ${login.token}` } }).catch(explain);
  const socket = await open(ROUTES.rpc);
  try {
    return await use({ api: rpcClient<typeof hubContract>(socket), route, open });
  } catch (error) {
    throw socket.readyState === socket.OPEN
      ? error
      : new HubAway(`The connection to the hub at ${login.url} was lost. Check that it is running, and try again.`);
  } finally {
    socket.terminate();
  }
}
