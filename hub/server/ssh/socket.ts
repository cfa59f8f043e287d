import { SSH_ROUTE } from "../../../protocol/ssh.ts";
import { credentialOf, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import type { SshEndpoint, WorkspaceLists } from "./endpoint.ts";

/** SSH for Mutagen and for upstream's agent. A hub that neither dials never loads it. */
export function sshSocket(hub: Hub, lists: WorkspaceLists): SocketRoute {
  let endpoint: Promise<SshEndpoint> | undefined;
  return {
    path: SSH_ROUTE,
    access: ["sync"],
    accept(socket, request) {
      socket.pause();
      endpoint ??= import("./endpoint.ts").then(({ SshEndpoint }) => new SshEndpoint(hub, lists));
      endpoint
        .then((loaded) => loaded.accept(socket, credentialOf(request)))
        .catch((error: unknown) => {
          hub.log.error({ err: error }, "SSH cannot be served");
          endpoint = undefined;
          socket.terminate();
        });
    },
  };
}
