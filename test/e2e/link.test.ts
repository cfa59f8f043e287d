import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { testWorld, until } from "../harness/index.ts";
import { mockProxy, mockServer } from "../harness/mock-server.ts";

const linkOf = async (computer, index = 0) => (await computer.status()).device.links[index];
const setup = (url: string, code: string) => [
  "device",
  "setup",
  "--url",
  url,
  "--pair",
  code,
  "--no-autostart",
  "--allow",
  "read",
];

async function linked(options = {}) {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer(options);
  const root = laptop.folder("work", { "a.txt": "hello" });
  await hub.link(laptop, { roots: [root] });
  return { world, hub, laptop, root, mcp: await hub.mcp() };
}

test("links, tokens and tool lists outlive a restart of the hub, and an outage never reads as connected", async () => {
  const { hub, laptop, root, mcp } = await linked();
  const tools = await mcp.listTools();
  await hub.stop("SIGKILL");
  await until(async () => (await linkOf(laptop)).state === "connecting");
  expect(await laptop.run("status")).toMatch(/^0 of 1 link connected.*NOT connected \(retrying/s);
  expect(await laptop.try("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("Start the hub") });
  await hub.start();
  await until(() => hub.isOnline());
  expect((await mcp.call("describe")).text).toContain(root);
  // The outage cost a few lines, not one for each dial.
  expect((await laptop.run("logs", "device")).match(/not connected/g).length).toBeLessThan(5);

  await laptop.run("run", "--stop");
  expect(await laptop.run("status")).toMatch(/^NOT RUNNING.*linked, NOT connected/s);
  await hub.stop();
  await hub.start();
  expect(await (await hub.mcp()).listTools()).toEqual(tools);
  await expect(mcp.call("describe")).rejects.toThrow('The machine "laptop" is offline');
});

test("several links are served at once, and adding or dropping one disturbs no other", async () => {
  const { world, hub, laptop, mcp } = await linked();
  const before = await laptop.status();
  const second = await world.hub();
  await second.link(laptop, { name: "other", allow: "read" });
  expect((await laptop.status()).summary).toBe("2 of 2 links connected");
  expect((await laptop.try("device", "allow", "screen")).stderr).toContain("Say which with --sandbox");
  await laptop.run("device", "uninstall", "--sandbox", second.url);
  expect(await second.api.machine.list()).toEqual([]);
  expect((await laptop.status()).device).toEqual(before.device);
  expect((await mcp.call("describe")).isError).toBe(false);

  await hub.stop();
  expect(await laptop.run("device", "uninstall")).toContain("The hub could not be told");
  await until(() => laptop.processes().length === 0, "the agent to leave, with nothing to serve");
});

test("disable ends access with no help from the hub, and revoking with none from the machine", async () => {
  const { hub, laptop, root, mcp } = await linked();
  hub.process.kill("SIGSTOP");
  await laptop.run("disable");
  hub.process.kill("SIGCONT");
  await expect(mcp.call("read_file", { path: `${root}/a.txt` })).rejects.toThrow(/offline|was lost/);
  await laptop.run("restart");
  expect(await linkOf(laptop)).toMatchObject({ state: "closed", disabled: true });
  await laptop.run("enable");
  await until(() => hub.isOnline());
  expect((await mcp.call("read_file", { path: `${root}/a.txt` })).text).toBe("hello");

  process.kill(laptop.pid("device"), "SIGSTOP");
  await hub.computer.run("hub", "revoke", "laptop");
  await expect(mcp.call("describe")).rejects.toThrow("revoked");
  process.kill(laptop.pid("device"), "SIGCONT");
  await until(async () => (await linkOf(laptop)).state === "closed");
  await laptop.run("restart", "device");
  await until(async () => (await laptop.run("status")).includes("the hub has revoked this machine's access"));
});

test("what applies is the ceiling cut down by the hub's grant, and both change live", async () => {
  const { hub, laptop, root, mcp } = await linked();
  const write = () => mcp.call("write_file", { path: `${root}/b.txt`, content: "x" });
  await laptop.run("device", "deny", "write");
  const remedy = /towline (device allow write --sandbox \S+)/.exec((await write()).text)[1];
  await laptop.run(...remedy.split(" "));
  expect((await write()).isError).toBe(false);

  await hub.computer.run("hub", "grant", "laptop", "read,screen", "--root", "/");
  expect((await linkOf(laptop)).effective).toEqual({ scopes: ["read"], roots: [root] });
  expect((await write()).text).toContain("towline hub grant laptop");
  await hub.computer.run("hub", "grant", "laptop", "read", "--root", laptop.folder("elsewhere"));
  expect((await mcp.call("read_file", { path: `${root}/a.txt` })).isError).toBe(true);
});

test("a damaged state file is kept, is named, grants nothing, and does not end the agent", async () => {
  const { hub, laptop, root, mcp } = await linked();
  const file = laptop.state("device.json");
  const whole = readFileSync(file, "utf8");
  writeFileSync(file, whole.slice(0, 150));
  const answer = await mcp.call("read_file", { path: `${root}/a.txt` }).catch((error) => ({ text: error.message }));
  expect(answer.text).toMatch(/Refused|offline|was lost/);
  await laptop.run("restart");
  expect(await laptop.status()).toMatchObject({
    running: expect.any(Number),
    problems: [{ message: expect.stringContaining(`${file} is damaged`) }],
  });
  const { code } = await hub.api.machine.pair({ name: "laptop" });
  expect((await laptop.try(...setup(hub.url, code))).stderr).toContain("is damaged");
  expect(readFileSync(file, "utf8")).toBe(whole.slice(0, 150));
  writeFileSync(file, whole);
  await until(() => hub.isOnline());
});

test("a relay that stops forwarding is noticed at both ends, and the machine dials again", async () => {
  const world = testWorld();
  const env = { TOWLINE_LINK_BEAT_MS: "300" };
  const hub = await world.hub({ computer: world.computer({ env }) });
  const [laptop, relay] = [world.computer({ env }), await world.relay(hub.url)];
  await hub.link(laptop, { url: relay.url });
  relay.blackHole(true);
  await until(async () => (await linkOf(laptop)).state === "connecting" && !(await hub.isOnline()));
  relay.resume();
  await until(() => hub.isOnline());
  expect((await (await hub.mcp()).call("describe")).isError).toBe(false);
});

test("a socket that answers pings while its hub says nothing is dialled again, and 1013 is no refusal", async () => {
  const world = testWorld();
  const mock = await mockServer(world, (_request, response) => response.end('{"id":"laptop","hostToken":"iht_mock"}'));
  let dials = 0;
  new WebSocketServer({ server: mock.server }).on("connection", async (socket) => {
    const dial = ++dials;
    await once(socket, "message");
    if (dial === 1) socket.close(1013);
    else socket.send('{"i":"1","p":{"u":"/setScopes","b":{"json":{}}}}');
  });
  const laptop = world.computer({ env: { TOWLINE_SILENCE_MS: "700" } });
  await laptop.run(...setup(mock.url, "CODE"));
  await expect.poll(() => dials).toBeGreaterThan(2);
});

test("off loopback the hub serves TLS, machines pin it, and the proxy is used again after a restart without it", async () => {
  const world = testWorld();
  const free = await mockServer(world, () => {});
  free.server.close();
  const hub = await world.hub({
    args: ["--listen", "0.0.0.0", "--port", String(free.port), "--public-url", `https://hub.test:${free.port}/agents`],
  });
  const proxy = await mockProxy(world);
  const laptop = world.computer({ env: { HTTPS_PROXY: proxy.url.replace("//", "//me:p%40ss@") } });
  const { url, code, command } = await hub.api.machine.pair({ name: "laptop" });
  expect(command).toMatch(/--url 'https:\/\/hub\.test:\d+\/agents#sha256=[0-9a-f]{64}'/);

  expect((await laptop.try(...setup(url.replace(/=.*/, `=${"0".repeat(64)}`), code))).stderr).toContain(
    "another certificate",
  );
  expect((await laptop.try(...setup(url.replace(/#.*/, ""), code))).stderr).toContain("cannot be trusted");
  await laptop.run(...setup(url, code));
  expect(proxy.tunnels.at(-1)).toEqual({ target: `hub.test:${free.port}`, login: `Basic ${btoa("me:p@ss")}` });
  expect((await linkOf(laptop)).connection.via).toBe(hub.localUrl);

  // As if the hub were on another computer, and the agent started from its login entry.
  await laptop.run("run", "--stop");
  const state = JSON.parse(readFileSync(laptop.state("device.json"), "utf8"));
  state.links[0].towline.loopbackUrl = (await mockServer(world, (_request, response) => response.end())).url;
  writeFileSync(laptop.state("device.json"), JSON.stringify(state));
  proxy.tunnels.length = 0;
  laptop.spawn(process.execPath, [laptop.cli.replace("cli-main", "supervisor-main")], {
    env: { HTTPS_PROXY: undefined },
  });
  await until(() => hub.isOnline());
  expect(proxy.tunnels).toHaveLength(1);
  expect((await linkOf(laptop)).connection.via).toBe(`https://hub.test:${free.port}/agents`);
});

test("a host in NO_PROXY is dialled directly", async () => {
  const world = testWorld();
  const proxy = await mockProxy(world);
  const mock = await mockServer(world, () => {});
  // This address is the computer's own, yet is not one of the loopback names that never use a proxy.
  const laptop = world.computer({
    env: { HTTPS_PROXY: proxy.url, NO_PROXY: "example.test, 0.0.0.0", TOWLINE_ENROL_RETRY_MS: "1" },
  });
  const { stderr } = await laptop.try(...setup(`https://0.0.0.0:${mock.port}`, "CODE"));
  expect(stderr).toContain("Could not reach");
  expect([proxy.tunnels.length, mock.received().length > 0]).toEqual([0, true]);
});

test("under umask 0 the state stays private, and the token is in no log, argument or environment", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer();
  const { code } = await hub.api.machine.pair({ name: "laptop" });
  const args = [...setup(hub.url, code), "--allow", "shell", "--root", laptop.home];
  await laptop.spawn("sh", ["-c", 'umask 0; exec "$@"', "sh", process.execPath, laptop.cli, ...args]).ended;
  const { text } = await (await hub.mcp()).call("run_command", { command: "env" });
  const { token } = JSON.parse(readFileSync(laptop.state("device.json"), "utf8")).links[0];
  const modes = ["", "run", "logs", "device.json", "audit.jsonl", "logs/device.log"].map(
    (name) => statSync(laptop.state(name)).mode & 0o077,
  );
  expect(modes).toEqual([0, 0, 0, 0, 0, 0]);
  expect(text).not.toMatch(/MALLOC_|TOWLINE_TUNING/);
  const visible = [
    text,
    await laptop.run("status", "--json"),
    ...[laptop, hub.computer].flatMap((computer) =>
      readdirSync(computer.state("logs")).map((log) => readFileSync(computer.state("logs", log), "utf8")),
    ),
    ...laptop.processes().map(({ pid, command }) => command + readFileSync(`/proc/${pid}/environ`, "utf8")),
  ];
  expect(text).toContain("PATH=");
  expect(visible.join()).not.toContain(token);
});

test("mistakes in setup are named before the code is spent", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer();
  const { code } = await hub.api.machine.pair({ name: "laptop" });
  expect((await laptop.try(...setup(hub.url, code), "--allow", "reed")).stderr).toContain('"reed" is not a scope');
  expect((await laptop.try(...setup(hub.url, code), "--root", "~/typo")).stderr).toContain("is not a folder");
  expect(await laptop.run(...setup(hub.url, code), "--allow", "Shell")).toContain("your whole user account");
  expect(await laptop.try(...setup(hub.url, code))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("expired or was used"),
  });
});
