// The byte streams that a pairing may open. Each leads only to something that the hub itself has listed.
import { connect } from "node:net";
import { Duplex, PassThrough } from "node:stream";
import { BYTE_STREAM_OPTIONS, carryStream } from "../../../link/byte-stream.ts";
import { spawnUploadPack } from "../../../platform/git.ts";
import { PAIRING_ROUTES } from "../../../protocol/pairing-contract.ts";
import { credentialOf, HttpError, type HubRequest, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { isFileSyncPairing } from "./store.ts";
import type { WorkspacePorts } from "./workspace-ports.ts";
import type { WorkspaceRepositories } from "./workspace-repositories.ts";

export function forwardSocket(ports: WorkspacePorts): SocketRoute {
  const target = ({ query }: HubRequest): { port: number; host: string } => {
    const listed = ports.find(Number(query.get("port")));
    if (!listed) throw new HttpError(404, "No process in the workspace listens on that port, and it is not exposed.");
    return { port: listed.port, host: listed.host };
  };
  return {
    path: PAIRING_ROUTES.forward,
    access: ["sync"],
    options: BYTE_STREAM_OPTIONS,
    check: target,
    accept: (socket, request) =>
      carryStream(socket, connect({ ...target(request), allowHalfOpen: true, noDelay: true })),
  };
}

export function gitSocket(hub: Hub, repositories: WorkspaceRepositories): SocketRoute {
  const target = (request: HubRequest): string => {
    if (!isFileSyncPairing(hub, credentialOf(request))) throw new HttpError(403, "This pairing is for ports alone.");
    const folder = repositories.folderOf(request.query.get("repository") ?? "");
    if (!folder) throw new HttpError(404, "The workspace has no such repository.");
    return folder;
  };
  return {
    path: PAIRING_ROUTES.git,
    access: ["sync"],
    options: BYTE_STREAM_OPTIONS,
    check: target,
    accept(socket, request) {
      const child = spawnUploadPack(target(request));
      // Node destroys a child's input when it exits, which must not cut off output that is still on its way.
      const input = new PassThrough();
      input.pipe(child.stdin).on("error", () => input.resume());
      const stream = Duplex.from({ readable: child.stdout, writable: input });
      child.once("error", (error) => stream.destroy(error));
      socket.once("close", () => child.kill());
      carryStream(socket, stream);
    },
  };
}
