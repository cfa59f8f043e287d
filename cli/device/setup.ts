import { ask } from "../../ipc/client.ts";
import type { WorkerName } from "../../ipc/services.ts";
import { enrolDevice } from "../../link/enrol.ts";
import type { Route } from "../../link/hub-url.ts";
import { pollFor } from "../../platform/time.ts";
import type { Connection } from "../../protocol/connection.ts";
import type { Grant } from "../../protocol/scopes.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { upsertEntry } from "../../state/hub-entries.ts";
import { sayRetry } from "../setup-steps.ts";

/** The workers that serve links. */
export const LINK_WORKERS: WorkerName[] = ["device", "sessions"];

const CONNECT_MS = 10_000;

/** Spends the code and stores the link. Without a ceiling, one that is set up again keeps the one that it had. */
export async function addLink(hub: Route, code: string, ceiling: Grant | undefined): Promise<Link> {
  deviceState.require();
  const access = await enrolDevice(hub, code, sayRetry);
  return deviceState.update(({ links }) => {
    // Several URLs give one id, and only the same hub may inherit what was allowed.
    const earlier = links.find(({ url, towline }) => url === access.url && towline?.id === access.towline?.id);
    const link = {
      ...access,
      sandboxId: earlier?.sandboxId ?? access.sandboxId,
      ceiling: { ...(ceiling ?? earlier?.ceiling ?? { scopes: [], roots: [] }) },
    };
    upsertEntry(links, link);
    return link;
  });
}

/** The link's connection once it is open or refused, or as it is when the time is up. */
export async function awaitConnection(sandboxId: string): Promise<Connection | undefined> {
  let connection: Connection | undefined;
  await pollFor(async () => {
    const status = await ask("device", (api) => api.status()).catch(() => undefined);
    connection = status?.links.find((link) => link.sandboxId === sandboxId)?.connection;
    return connection && connection.state !== "connecting";
  }, CONNECT_MS);
  return connection;
}
