import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { type Computer, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { exchange, freePort, pair, serveInWorkspace } from "../harness/pairing.ts";

const world = sharedWorld();
const env = { TOWLINE_PORT_POLL_MS: "40", TOWLINE_BUSY_PORT_MS: "50" };
const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === "::1"));
const ECHO = "(socket) => socket.pipe(socket)";

let hub: TestHub;
let laptop: Computer;
let pairing: Awaited<ReturnType<typeof pair>>;
let exposed: number;

beforeAll(async () => {
  exposed = await freePort();
  hub = await world.hub({ computer: world.computer({ env }), args: ["--expose", String(exposed)] });
  laptop = world.computer({ env });
  pairing = await pair(hub, laptop, { portsOnly: true });
});

const reported = async (port: number, from = hub) =>
  (await from.api.sync.list())[0].ports.find((row) => row.port === port);
const reaches = (port: number, state: string, from = hub) =>
  until(async () => (await reported(port, from))?.state === state, `port ${port} to be ${state}`);

async function mirrored(handler: string, options?: Parameters<typeof serveInWorkspace>[2]) {
  const server = await serveInWorkspace(hub, handler, options);
  onTestFinished(() => void server.kill());
  await reaches(server.port, "mirrored");
  return server;
}

test("a workspace's server answers on both loopback addresses, and the mirror ends with it", async () => {
  const server = await mirrored(ECHO);
  expect(await exchange(server.port, "four")).toBe("four");
  if (hasIpv6) expect(await exchange(server.port, "six", "::1")).toBe("six");
  await expect(exchange(server.port, "", "127.0.0.3")).rejects.toThrow("ECONNREFUSED");
  expect(await laptop.run("status")).toContain(`port ${server.port} (node): mirrored at localhost:${server.port}`);
  server.kill();
  await until(async () => !(await reported(server.port)));
  await expect(exchange(server.port)).rejects.toThrow("ECONNREFUSED");
});

test("a reply that starts after the client's half-close arrives whole", async () => {
  const { port } = await mirrored(
    `(socket) => socket.resume().on("end", () => setTimeout(() => socket.end("x".repeat(5e6)), 100))`,
  );
  expect((await exchange(port, "question")).length).toBe(5e6);
});

test("many connections at once each keep their own bytes", async () => {
  const { port } = await mirrored(ECHO);
  const digest = (text: string) => createHash("sha256").update(text).digest("hex");
  const texts = Array.from({ length: 40 }, (_, index) => randomBytes(index * 9973).toString("hex"));
  expect((await Promise.all(texts.map((text) => exchange(port, text)))).map(digest)).toEqual(texts.map(digest));
});

test("an aborted download closes the server's socket", async () => {
  const server = await mirrored(`(socket) => {
    const pump = () => { while (socket.write(Buffer.alloc(65536))); };
    socket.on("drain", pump).on("close", () => console.log("closed"));
    pump();
  }`);
  const client = connect(server.port, "127.0.0.1");
  await once(client, "readable");
  client.destroy();
  await expect.poll(() => server.output.stdout, { timeout: 30_000 }).toContain("closed");
});

test("a server's reset reaches the client as a reset, not as a whole answer", async () => {
  const { port } = await mirrored(`(socket) => socket.once("data", () => socket.resetAndDestroy())`);
  const client = connect(port, "127.0.0.1");
  client.write("hello");
  await expect(client.toArray()).rejects.toThrow("ECONNRESET");
});

test("a WebSocket works through a mirror, and an exposed port needs no process in the workspace", async () => {
  const server = new WebSocketServer({ host: "127.0.0.2", port: exposed });
  onTestFinished(() => server.close());
  server.on("connection", (socket) => socket.on("message", (data) => socket.send(`${data}!`)));
  await reaches(exposed, "mirrored");
  const client = new WebSocket(`ws://127.0.0.1:${exposed}`);
  await once(client, "open");
  client.send("reload");
  expect(String((await once(client, "message"))[0])).toBe("reload!");
  client.terminate();
});

test("a server that is already on this localhost is not bound, and one outside the workspace is not listed", async () => {
  const outside = await serveInWorkspace(hub, ECHO, { cwd: hub.computer.folder("workspace-old") });
  const local = await serveInWorkspace(hub, ECHO, { host: "127.0.0.1" });
  await reaches(local.port, "local");
  expect(await reported(outside.port)).toBeUndefined();
  if (hasIpv6) await expect(exchange(local.port, "", "::1")).rejects.toThrow("ECONNREFUSED");
});

test("a busy port names its holder, and is mirrored once it is free", async () => {
  const port = await freePort();
  const holder = createServer((socket) => socket.end("mine")).listen(port, "127.0.0.1");
  await serveInWorkspace(hub, ECHO, { port });
  await reaches(port, "busy");
  expect((await reported(port)).heldBy).toContain(`pid ${process.pid}`);
  expect(await laptop.run("status")).toContain(`towline sync mirror ignore --port ${port}`);
  expect(await exchange(port)).toBe("mine");
  holder.close();
  await reaches(port, "mirrored");
  expect(await exchange(port, "theirs")).toBe("theirs");
});

test("an ignored port is torn down at once and still reported, across a restart", async () => {
  const { port } = await mirrored(ECHO);
  const client = connect(port, "127.0.0.1");
  client.write("open");
  await once(client, "data");
  const cut = once(client, "error");
  await pairing.sync("mirror", "ignore", "--port", String(port));
  await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  await cut;
  await laptop.run("restart", "sync");
  await until(async () => (await pairing.status()).ports.some((row) => row.port === port && row.state === "ignored"));
  await laptop.run("sync", "mirror", "unignore", "--port", String(port));
  expect(await exchange(port, "back")).toBe("back");
});

test("a hub can switch mirroring off and on, but cannot undo the machine's own switch", async () => {
  const { port } = await mirrored(ECHO);
  const [{ id }] = await hub.api.sync.list();
  const mirror = (on: boolean) => hub.api.sync.run({ id, command: { verb: "mirror", on } });
  await mirror(false);
  await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  expect((await hub.api.sync.list())[0].report.mirroring).toBe("off");
  await mirror(true);
  expect(await exchange(port, "on")).toBe("on");

  await laptop.run("sync", "mirror", "off");
  await mirror(false);
  await expect(mirror(true)).rejects.toThrow("towline sync mirror on");
  await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  await laptop.run("sync", "mirror", "on");
});

test("of two pairings that list one port the first has it, and a frozen hub disturbs no other", async () => {
  const second = await world.hub({ computer: world.computer({ env }) });
  const other = await pair(second, laptop, { portsOnly: true });
  const { port } = await mirrored(`(socket) => socket.end("first")`);
  await serveInWorkspace(second, `(socket) => socket.end("second")`, { port, host: "127.0.0.3" });
  await reaches(port, "held-by-sandbox", second);
  expect((await reported(port, second)).heldBy).toBe(pairing.sandboxId);

  second.process.kill("SIGSTOP");
  expect(await exchange(port)).toBe("first");
  expect((await pairing.status()).connection.state).toBe("open");
  second.process.kill("SIGCONT");

  await pairing.sync("mirror", "ignore", "--port", String(port));
  expect(await exchange(port)).toBe("second");
  const worker = laptop.pid("sync");
  await other.sync("uninstall");
  expect(await second.api.sync.list()).toEqual([]);
  expect(laptop.pid("sync")).toBe(worker);
});

test("disable closes the mirrors and takes the hub's commands away; revoking does so from the hub", async () => {
  const { port } = await mirrored(ECHO);
  const [{ id }] = await hub.api.sync.list();
  await laptop.run("disable");
  await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  await until(async () => !(await hub.api.sync.list())[0].online);
  await expect(hub.api.sync.run({ id, command: { verb: "resume" } })).rejects.toThrow("not connected");
  await laptop.run("enable");
  await until(() => exchange(port, "again"));

  const client = connect(port, "127.0.0.1");
  client.write("open");
  await once(client, "data");
  const cut = once(client, "error");
  await hub.api.sync.revoke({ id });
  await cut;
  await until(async () => (await pairing.status()).connection.state === "refused");
  await expect(exchange(port)).rejects.toThrow("ECONNREFUSED");
  expect(await laptop.run("status")).toContain("Pair again");
});
