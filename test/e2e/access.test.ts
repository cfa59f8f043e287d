import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { wrap } from "comlink";
import { beforeAll, describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import type { DeviceWorker } from "../../ipc/device.ts";
import { socketEndpoint } from "../../ipc/endpoint.ts";
import { isAlive } from "../../platform/processes.ts";
import { type Computer, sharedWorld, type TestHub, testWorld, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";

describe("a linked machine", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let mcp: Awaited<ReturnType<TestHub["mcp"]>>;

  const startInBackground = async () =>
    Number(/\d+$/.exec((await mcp.call("run_command", { command: "sleep 600 & echo $!" })).text)[0]);

  beforeAll(async () => {
    hub = await world.hub({ computer: world.computer({ env: { TOWLINE_PUSH_MS: "1000" } }) });
    laptop = world.computer({ unprivileged: true });
    await hub.link(laptop, { roots: [laptop.folder("work", { secret: "1234" })] });
    mcp = await hub.mcp();
  });

  test("without `read`, an edit tells nothing of a file; losing `shell` ends what was left in the background", async () => {
    const server = await startInBackground();
    await laptop.run("device", "deny", "read");
    for (const text of ["12", "99"])
      expect((await mcp.call("edit_file", { path: "secret", oldText: text, newText: text })).text).toMatch(
        /^Refused: "read"/,
      );
    expect(isAlive(server)).toBe(true);
    await laptop.run("device", "deny", "shell");
    await until(() => !isAlive(server));
    await laptop.run("device", "allow", "read", "shell");
  });

  test("disable ends what was left in the background", async () => {
    const server = await startInBackground();
    await laptop.run("disable");
    await expect.poll(() => isAlive(server)).toBe(false);
    await laptop.run("enable");
    await until(() => hub.isOnline());
  });

  test("audit takes a hub's URL, and a state file saved with a byte order mark starts no other worker", async () => {
    expect(await laptop.json("audit", "--sandbox", `${hub.url}/`)).not.toEqual([]);
    writeFileSync(laptop.state("device.json"), `\ufeff${readFileSync(laptop.state("device.json"), "utf8")}`);
    await laptop.run("run");
    expect((await laptop.status()).workers.sessions.state).toBe("stopped");
  });

  test("a file given for a folder is named, with the remedy", async () => {
    expect((await laptop.try("device", "allow", "--root", "work/secret/a")).stderr).toContain("Check the path");
    expect((await laptop.try("hub", "serve", "--workspace", "work/secret")).stderr).toContain("(it is a file). Choose");
  });

  test("disable stops the agent when the switch cannot be saved", async () => {
    const worker = laptop.pid("device");
    chmodSync(laptop.state(), 0o500);
    const result = await laptop.try("disable");
    chmodSync(laptop.state(), 0o700);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("the agent was stopped instead") });
    expect(isAlive(worker)).toBe(false);
    await laptop.run("run");
    await until(() => hub.isOnline());
  });

  test("an MCP token lasts no longer than the token that made it", async () => {
    const { token, expires } = await hub.api.token.create({ name: "guest", kind: "owner", expiresInMs: 600_000 });
    await hub.apiAs(token).machine.mcp({ name: "laptop" });
    expect((await hub.api.token.list()).at(-1)).toMatchObject({ kind: "mcp", expires });
  });

  test.each(["", " ", "work", "~work", "/a\n/b"])("a grant of the root %j is refused", async (root) => {
    await expect(hub.api.machine.grant({ name: "laptop", scopes: ["read"], roots: [root] })).rejects.toThrow(
      "whole path",
    );
  });

  test("a grant that the machine does not take in time applies before its next call", async () => {
    const [worker, roots] = [laptop.pid("device"), ["~", "C:\\Users", "/srv/my app"]];
    process.kill(worker, "SIGSTOP");
    await hub.api.machine.grant({ name: "laptop", scopes: ["shell"], roots });
    process.kill(worker, "SIGCONT");
    await expect.poll(async () => (await mcp.call("describe")).text).toContain("Allowed: shell.");
  });

  test("revoking ends the commands that a retired worker is finishing, and the codes for that name", async () => {
    const { code } = await hub.api.machine.pair({ name: "laptop" });
    void mcp.call("run_command", { command: "echo $$ > pid; exec sleep 600" }).catch(() => {});
    const command = await until(() => Number(readFileSync(laptop.path("work/pid"), "utf8")));
    const socket = connect(laptop.state("run", "device.sock"));
    expect(await wrap<DeviceWorker>(socketEndpoint(socket, "device")).retire()).toBe(true);
    await hub.api.machine.revoke({ name: "laptop" });
    await expect.poll(() => isAlive(command)).toBe(false);
    const enrol = { method: "POST", headers: { "x-intentic-pair": code } };
    expect((await fetch(`${hub.url}/system/hosts/enroll`, enrol)).status).toBe(401);
  });
});

test("a flow that fails its schema is on record without its values, and a look-alike URL inherits no ceiling", async () => {
  const world = testWorld();
  const mock = await mockServer(world, (_request, response) => response.end('{"id":"laptop","token":"iht_mock"}'));
  new WebSocketServer({ server: mock.server }).on("connection", async (socket) => {
    await once(socket, "message");
    const send = (i: string, u: string, json: object) => socket.send(JSON.stringify({ i, p: { u, b: { json } } }));
    send("1", "/setScopes", {});
    send("2", "/runSandboxFlow", { op: "reconnect", slug: "--all", setupCode: "marker" });
  });
  const laptop = world.computer();
  const setup = (path: string, ...more: string[]) =>
    laptop.json("device", "setup", "--url", mock.url + path, "--pair", "CODE", "--no-autostart", ...more);
  await setup("/a/b", "--allow", "shell");
  await expect
    .poll(() => laptop.json("audit"))
    .toMatchObject([{ tool: "runSandboxFlow", ok: false, error: expect.stringContaining("A slug is") }]);
  expect(readFileSync(laptop.state("audit.jsonl"), "utf8")).not.toContain("marker");
  expect([(await setup("/a/b")).scopes, (await setup("/a-b")).scopes]).toEqual([["shell"], []]);
});
