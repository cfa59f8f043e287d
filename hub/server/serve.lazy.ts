import { randomUUID } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import path from "node:path";
import { serve } from "../../ipc/server.ts";
import { codeOf, messageOf } from "../../platform/errors.ts";
import { startLog } from "../../platform/log.ts";
import { absolutePath, stateFolder, statePath } from "../../platform/paths.ts";
import { localHubLogin } from "../../state/hub-login.ts";
import { Credentials } from "./credentials.ts";
import { Database } from "./database.ts";
import { Events } from "./events.ts";
import { createFeatures } from "./features.ts";
import { dispatch } from "./http/dispatch.ts";
import { type HubAddress, listen } from "./http/listen.ts";
import type { Hub, HubOptions } from "./hub.ts";
import { Machines } from "./machines/machines.ts";
import { PairingCodes } from "./pairing-codes.ts";

export interface RunningHub {
  address: HubAddress;
  workspace?: string;
  id: string;
  accepts(token: string): boolean;
  /** Saves what is worth saving. The caller then exits, which closes the sockets. */
  close(): Promise<void>;
}

/** Runs this home's hub in the calling process. */
export async function serveHub(options: HubOptions): Promise<RunningHub> {
  let running: RunningHub | undefined;
  await serve("hub", async () => {
    running = await start(options);
    return {};
  });
  if (!running)
    throw new Error(
      `A hub is already running from ${statePath()}. Stop it first, or set TOWLINE_HOME to another folder.`,
    );
  return running;
}

async function start(given: HubOptions): Promise<RunningHub> {
  const folder = stateFolder("hub");
  const db = new Database(path.join(folder, "hub.db"));
  const options = { ...given, workspace: given.workspace && prepareWorkspace(given.workspace) };
  const { address, servers } = await listen(options, db, folder);
  // Until the routes are in place, a client is better turned away than left waiting.
  const turnAway = (socket: { destroy(): void }): void => socket.destroy();
  for (const server of servers) server.on("connection", turnAway);

  const log = startLog("hub");
  const credentials = new Credentials(db);
  const events = new Events(db);
  const identity = { id: db.setting("id") ?? db.saveSetting("id", randomUUID()), loopbackUrl: address.localUrl };
  const machines = new Machines({ db, credentials, events });
  const hub: Hub = {
    options,
    folder,
    address,
    identity,
    log,
    db,
    credentials,
    events,
    machines,
    codes: new PairingCodes(db, address),
  };
  await saveOwnerLogin(hub);

  const features = createFeatures(hub);
  dispatch(
    hub,
    servers,
    features.flatMap(({ routes }) => routes ?? []),
    features.flatMap(({ sockets }) => sockets ?? []),
  );
  for (const server of servers) server.off("connection", turnAway);
  log.info(`serving ${address.url}`);

  const close = async (): Promise<void> => {
    for (const server of servers) server.close();
    await Promise.allSettled(features.map((feature) => feature.close?.()));
  };
  const accepts = (token: string): boolean => credentials.check(token) !== undefined;
  return { address, workspace: options.workspace, id: identity.id, accepts, close };
}

function prepareWorkspace(workspace: string): string {
  const folder = absolutePath(workspace);
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const why = codeOf(error) === "EEXIST" ? "it is a file" : messageOf(error);
    throw new Error(`${folder} cannot be the workspace (${why}). Choose another folder with --workspace.`);
  }
  return realpathSync(folder);
}

/** The owner's first token is made at the first start, and kept where only this user's CLI can read it. */
async function saveOwnerLogin({ credentials, address, identity }: Hub): Promise<void> {
  await localHubLogin.update((state) => {
    const kept = state.hub && credentials.check(state.hub.token) ? state.hub.token : undefined;
    const token = kept ?? credentials.issue({ kind: "owner", name: "owner" }).token;
    state.hub = { url: address.localUrl, token, towline: { id: identity.id } };
  });
}
