// SSH on a pairing's socket. It takes that pairing's key alone, and gives no shell, no terminal and no subsystem.
import type { Socket } from "node:net";
import path from "node:path";
import ssh2, { type AuthContext, type Connection } from "ssh2";
import { createWebSocketStream, type WebSocket } from "ws";
import { CLOSE } from "../../../protocol/wire.ts";
import { sshKeyIn } from "../../../state/ssh-key.ts";
import type { Credential } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import { listPairings } from "../pairings/store.ts";
import type { WorkspacePorts } from "../pairings/workspace-ports.ts";
import type { WorkspaceRepositories } from "../pairings/workspace-repositories.ts";
import { Commands } from "./commands.ts";

const LOGIN_MS = 30_000;
/** Upstream's agent has a connection for each mirrored port. */
const MAX_CONNECTIONS = 256;
const MAX_COMMANDS = 16;

export interface WorkspaceLists {
  ports: WorkspacePorts;
  repositories: WorkspaceRepositories;
}

export class SshEndpoint {
  private readonly commands: Commands;
  private readonly connections = new Map<WebSocket, Credential>();

  constructor(
    private readonly hub: Hub,
    lists: WorkspaceLists,
  ) {
    this.commands = new Commands(hub, lists);
  }

  async accept(socket: WebSocket, credential: Credential): Promise<void> {
    const hostKey = await sshKeyIn(path.join(this.hub.folder, "ssh_host_ed25519_key"));
    const pairing = listPairings(this.hub).find((known) => known.credential.id === credential.id);
    socket.resume();
    if (!pairing || socket.readyState !== socket.OPEN) return socket.terminate();
    if ([...this.connections.values()].filter(({ id }) => id === credential.id).length >= MAX_CONNECTIONS)
      return socket.close(CLOSE.tryAgain, "too many SSH connections");

    const stream = createWebSocketStream(socket).on("error", () => {});
    const ended = new AbortController();
    const login = setTimeout(() => socket.terminate(), LOGIN_MS);
    this.connections.set(socket, credential);
    socket.once("close", () => {
      this.connections.delete(socket);
      clearTimeout(login);
      stream.destroy();
      ended.abort();
    });
    const server = new ssh2.Server({ hostKeys: [hostKey.text] }, (client) => {
      client.on("error", () => socket.terminate());
      client.on("authentication", (attempt) =>
        isProven(attempt, pairing.publicKey) ? attempt.accept() : attempt.reject(["publickey"]),
      );
      client.once("ready", () => {
        clearTimeout(login);
        this.serve(client, pairing.mode === "sync", ended.signal);
      });
    });
    server.injectSocket(stream as Socket);
  }

  private serve(client: Connection, hasFiles: boolean, ended: AbortSignal): void {
    let sessions = 0;
    client.on("session", (accept, reject) => {
      if (sessions >= MAX_COMMANDS) return void reject();
      sessions++;
      const session = accept().once("close", () => sessions--);
      session.once("exec", (start, _reject, { command }) => void this.commands.run(command, start(), hasFiles, ended));
    });
  }
}

/** A client first asks whether a key would do, and then signs with it. */
function isProven(attempt: AuthContext, enrolled: string): boolean {
  if (attempt.method !== "publickey" || `${attempt.key.algo} ${attempt.key.data.toString("base64")}` !== enrolled)
    return false;
  if (!attempt.signature) return true;
  const key = ssh2.utils.parseKey(enrolled);
  return !(key instanceof Error) && attempt.blob !== undefined && key.verify(attempt.blob, attempt.signature) === true;
}
