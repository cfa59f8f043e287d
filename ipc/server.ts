import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { expose } from "comlink";
import { buildName } from "../platform/build.ts";
import { withLock } from "../platform/lock.ts";
import { statePath } from "../platform/paths.ts";
import { bootId } from "../platform/processes.ts";
import { prepareSocketFolder, socketPath } from "./address.ts";
import { isListening } from "./client.ts";
import { socketEndpoint } from "./endpoint.ts";
import { pidfilePath } from "./pidfile.ts";
import { IPC_VERSION, type Service, type Services } from "./services.ts";

const LAST_ANSWERS_MS = 10;

export interface Claim {
  /** Gives the name up, so that a successor can take it while this process finishes its work. */
  release(): void;
}

/** Becomes the one process of that name in this home, or gives `undefined` when a live one has it. */
export async function claimSocket(name: string, onConnection: (socket: Socket) => void): Promise<Claim | undefined> {
  prepareSocketFolder();
  const connections = new Set<Socket>();
  const server = createServer((socket) => {
    connections.add(socket.once("close", () => connections.delete(socket)));
    onConnection(socket);
  });
  const claimed = await withLock(statePath("run", name), async () => {
    if (await isListening(name)) return false;
    try {
      writeFileSync(pidfilePath(name), `${process.pid} ${bootId()} ${buildName()}\n`, { mode: 0o600 });
    } catch {
      // A full disk must not keep the process from serving; its socket answers for it.
    }
    if (process.platform !== "win32") rmSync(socketPath(name), { force: true });
    await once(server.listen(socketPath(name)), "listening");
    return true;
  });
  if (!claimed) return undefined;
  const release = (): void => {
    if (!server.listening) return;
    try {
      rmSync(pidfilePath(name), { force: true });
    } catch {
      // A pidfile with no listener is not believed, and a throw here would keep the process from exiting.
    }
    server.close();
    // On Windows a name is taken for as long as any connection to it is open.
    for (const socket of connections) setTimeout(() => socket.destroySoon(), LAST_ANSWERS_MS).unref();
  };
  process.once("exit", release);
  return { release };
}

/**
 * Claims a name and serves an interface under it. `start` runs only in the process that won the name, and calls
 * wait until it has finished.
 */
export async function serve<Name extends keyof Services>(
  name: Name,
  start: (claim: Claim) => Omit<Services[Name], keyof Service> | Promise<Omit<Services[Name], keyof Service>>,
): Promise<boolean> {
  let api: object | undefined;
  const waiting: Socket[] = [];
  const accept = (socket: Socket): void => {
    if (api) expose(api, socketEndpoint(socket, "calling"));
    else waiting.push(socket.on("error", () => socket.destroy()));
  };
  const claim = await claimSocket(name, accept);
  if (!claim) return false;
  const base: Service = { hello: () => ({ pid: process.pid, build: buildName(), ipc: IPC_VERSION }) };
  api = { ...(await start(claim)), ...base };
  waiting.splice(0).forEach(accept);
  return true;
}
