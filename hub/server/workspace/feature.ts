import path from "node:path";
import { REPLICA_ROUTES } from "../../../protocol/replica.ts";
import { Replica, type ReplicaOptions } from "../../../replica/folder/replica.ts";
import { listTrash, restoreStored } from "../../../replica/folder/stored-trash.ts";
import { STATE_SECRETS, WORKSPACE_STATE } from "../../../replica/ignores.ts";
import { api } from "../api.ts";
import { credentialOf, HttpError, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { isFileSyncPairing } from "../pairings/store.ts";
import { ServedFolder } from "./served-folder.ts";

const NO_WORKSPACE = "This hub has no workspace. Start it with: towline hub serve --workspace DIR";

export function workspaceFeature(hub: Hub) {
  const { workspace: root = "" } = hub.options;
  const stateFolder = path.join(hub.folder, "workspace");
  const serve = (options: ReplicaOptions, readOnly: boolean): ServedFolder =>
    new ServedFolder(new Replica(options), { readOnly, onHolds: () => hub.events.changed("workspace") });
  const secretsUnder = (folder: string): string[] =>
    STATE_SECRETS.map((secret) => path.posix.join(folder, ".", secret.slice(1)));
  const workspace = serve({ root, stateFolder, sealed: secretsUnder(WORKSPACE_STATE) }, false);
  const backup = serve(
    { root: path.join(root, WORKSPACE_STATE), stateFolder: path.join(stateFolder, "backup"), sealed: secretsUnder("") },
    true,
  );

  const route = (routePath: string, folder: ServedFolder): SocketRoute => ({
    path: routePath,
    access: ["sync"],
    options: { perMessageDeflate: { zlibDeflateOptions: { level: 1 } } },
    check: (request) => {
      if (!root) throw new HttpError(404, NO_WORKSPACE);
      if (!isFileSyncPairing(hub, credentialOf(request))) throw new HttpError(403, "This pairing mirrors ports only.");
    },
    accept: (socket) => folder.accept(socket),
  });

  const router = {
    holds: api.workspace.holds.handler(() => workspace.server?.holds ?? []),
    confirm: api.workspace.confirm.handler(async ({ context }) => {
      if (!workspace.server)
        throw new Error("No machine is syncing the workspace now. Try again once one is connected.");
      const { files } = await workspace.server.channel.call("confirm", {});
      if (files > 0) hub.events.record(context.credential.name, "workspace.confirmed", `${files} deletions`);
      return { files };
    }),
    history: api.workspace.history.handler(({ input }) => listTrash(stateFolder, input.path)),
    restore: api.workspace.restore.handler(async ({ input, context }) => {
      if (!root) throw new Error(NO_WORKSPACE);
      const restored = await restoreStored({ root, stateFolder }, input);
      hub.events.record(context.credential.name, "workspace.restored", input.path ?? `${restored.length} files`);
      return restored;
    }),
  };

  return {
    router,
    sockets: [route(REPLICA_ROUTES.workspace, workspace), route(REPLICA_ROUTES.backup, backup)],
    close: async (): Promise<void> => void (await Promise.all([workspace.close(), backup.close()])),
  };
}
