import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import type { Computer } from "./computer.ts";
import type { TestHub } from "./hub.ts";
import { until } from "./wait.ts";

export interface PairOptions {
  /** By default `mirror` in the computer's home. */
  dir?: string;
  portsOnly?: boolean;
  /** Another way to the hub, such as a relay. */
  url?: string;
  /** More arguments of `sync setup`, such as `--no-wait`. */
  args?: string[];
}

/** Pairs a computer with `sync setup`, and returns once the first sync has ended. */
export async function pair(hub: TestHub, computer: Computer, options: PairOptions = {}) {
  const { dir = computer.path("mirror"), portsOnly, url = hub.url, args = [] } = options;
  const { code } = await hub.api.sync.pair({ mode: "sync" });
  const what = portsOnly ? ["--ports-only"] : ["--dir", dir];
  const setup = ["sync", "setup", "--url", url, "--pair", code, "--no-autostart", ...what, ...args];
  const sandboxId: string = (await computer.json(...setup)).sandboxId;
  return {
    dir,
    sandboxId,
    /** Runs `towline sync ARGS` for this pairing, which must succeed. */
    sync: (...words: string[]) => computer.run("sync", ...words, "--sandbox", sandboxId),
    /** This pairing's entry in `status --json`, with its ports. */
    async status() {
      const { pairings, ports } = (await computer.status()).sync;
      const isOurs = (entry: { sandboxId: string }) => entry.sandboxId === sandboxId;
      return { ...pairings.find(isOurs), ports: ports.filter(isOurs) };
    },
  };
}

/** A port that is free on every address. It lies below the range that the kernel hands to outgoing connections. */
export async function freePort(first = 10_000, count = 20_000): Promise<number> {
  for (;;) {
    const server = createServer();
    try {
      await once(server.listen(first + Math.floor(Math.random() * count)), "listening");
    } catch {
      continue;
    }
    const { port } = server.address() as AddressInfo;
    await once(server.close(), "close");
    return port;
  }
}

/**
 * Starts a TCP server whose working directory is the hub's workspace. `handler` is the source of a function of a
 * half-open socket. On 127.0.0.2 it is mirrored although the hub is on this host.
 */
export async function serveInWorkspace(
  hub: TestHub,
  handler: string,
  { host = "127.0.0.2", port = 0, cwd = hub.workspace } = {},
) {
  const chosen = port || (await freePort());
  const script = `require("net").createServer({ allowHalfOpen: true, noDelay: true }, (socket) => (${handler})(socket.on("error", () => {})))
    .listen(${chosen}, "${host}", () => console.log("listening"))`;
  const server = hub.computer.spawn(process.execPath, ["-e", script], { cwd });
  await until(() => server.output.stdout.includes("listening"), "the workspace's server to listen");
  return Object.assign(server, { port: chosen });
}

/** Sends the text, closes the sending half, and gives all that comes back. */
export async function exchange(port: number, text = "", host = "127.0.0.1"): Promise<string> {
  const socket = connect({ port, host, allowHalfOpen: true });
  socket.end(text);
  return Buffer.concat(await socket.toArray()).toString();
}
