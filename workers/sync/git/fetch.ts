import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { prepareSocketFolder, socketPath } from "../../../ipc/address.ts";
import { messageOf } from "../../../platform/errors.ts";
import { RELAY_COMMAND, RELAY_SOCKET } from "../socket-relay.ts";
import type { Clone } from "./clone.ts";

/**
 * Brings a branch's objects from the workspace, and moves no ref. This is `fetch-pack` rather than `fetch`, which
 * would heed URL rewrites, submodules and maintenance settings.
 */
export async function fetchBranch(
  clone: Clone,
  { branch, commit }: { branch: string; commit: string },
  uploadPack: (local: Socket) => Promise<void>,
): Promise<void> {
  prepareSocketFolder();
  const address = socketPath(`git-${randomBytes(8).toString("hex")}`);
  const sockets: Socket[] = [];
  let failure: Error | undefined;
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
    sockets.push(socket.on("error", () => socket.destroy()));
    uploadPack(socket).catch((error: unknown) => {
      failure = new Error(`its commits could not be fetched: ${messageOf(error)}`);
      socket.destroy();
    });
  });
  await once(server.listen(address), "listening");
  try {
    const options = ["--quiet", "--no-progress", "--thin", "--update-shallow", `--upload-pack=${RELAY_COMMAND}`];
    const env = { [RELAY_SOCKET]: address, GIT_ALLOW_PROTOCOL: "file" };
    // Without the commit before the name, git does not record where a shallow history ends.
    await clone.run(["fetch-pack", ...options, ".", `${commit} refs/heads/${branch}`], env);
  } catch (error) {
    throw failure ?? error;
  } finally {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
}
