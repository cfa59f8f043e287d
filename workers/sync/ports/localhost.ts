// One port of this computer's localhost, on IPv4 and IPv6 alike.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { codeOf, messageOf } from "../../../platform/errors.ts";
import { isLocalhost, LOCALHOST, tcpListeners } from "../../../platform/listeners.ts";
import { lsofListeners } from "../../../platform/lsof.ts";
import { noteMirroredPort } from "../../../platform/mirrored-ports.ts";
import { programName, socketOwners } from "../../../platform/socket-owners.ts";

const NO_IPV6 = ["EADDRNOTAVAIL", "EAFNOSUPPORT", "EPROTONOSUPPORT"];
const SOCKETS = { allowHalfOpen: true, noDelay: true, pauseOnConnect: true };

/** Binds both addresses or neither, so that `localhost` never means two servers. Call the result to let go. */
export async function bindLocalhost(port: number, onConnection: (socket: Socket) => void): Promise<() => void> {
  // Other systems let a loopback address be bound under another program's wildcard, which would take its clients.
  if (process.platform !== "linux" && (await Promise.all(LOCALHOST.map((host) => answers(host, port)))).includes(true))
    throw Object.assign(new Error("the port is in use"), { code: "EADDRINUSE" });
  const servers: Server[] = [];
  const unnote = noteMirroredPort(port);
  const close = (): void => {
    for (const server of servers) server.close();
    unnote();
  };
  for (const host of LOCALHOST) {
    const server = createServer(SOCKETS, onConnection);
    try {
      await once(server.listen({ host, port }), "listening");
      // A failed accept, as when descriptors run out, costs that one client.
      servers.push(server.on("error", () => {}));
    } catch (error) {
      if (host === "::1" && NO_IPV6.includes(codeOf(error) ?? "")) continue;
      close();
      throw error;
    }
  }
  return close;
}

/** Who or what keeps a port from being bound, in a few words. */
export async function describeHolder(port: number, error: unknown): Promise<string> {
  if (codeOf(error) === "EACCES") return "the system, which lets only root bind it";
  if (codeOf(error) !== "EADDRINUSE") return `the system (${messageOf(error)})`;
  const isInTheWay = (listener: { port: number; address: string }): boolean =>
    listener.port === port && (isLocalhost(listener.address) || ["0.0.0.0", "::"].includes(listener.address));
  const inodes = tcpListeners()
    ?.filter(isInTheWay)
    .map(({ inode }) => inode);
  if (!inodes) {
    const listener = (await lsofListeners()).find(isInTheWay);
    return listener ? `${listener.command} (pid ${listener.pid})` : "another program";
  }
  const [owner] = socketOwners(inodes).values();
  return owner ? `${programName(owner.pid) ?? "a program"} (pid ${owner.pid})` : "another program";
}

function answers(host: string, port: number): Promise<boolean> {
  const probe = connect({ host, port });
  return once(probe, "connect", { signal: AbortSignal.timeout(300) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => probe.destroy());
}
