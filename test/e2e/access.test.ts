import { once } from "node:events";
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { ask } from "../../ipc/client.ts";
import { isAlive } from "../../platform/processes.ts";
import { type Computer, sharedWorld, type TestHub, testWorld, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";

describe("a linked machine", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let mcp: Awaited<ReturnType<TestHub["mcp"]>>;

  beforeAll(async () => {
    hub = await world.hub({ computer: world.computer({ env: { TOWLINE_PUSH_MS: "1000" } }) });
    laptop = world.computer();
    await hub.link(laptop, { roots: [laptop.folder("work", { secret: "1234" })] });
    mcp = await hub.mcp();
  });

  test("without `read`, an edit tells nothing of a file", async () => {
    await laptop.run("device", "deny", "read");
    for (const text of ["12", "99"])
      expect((await mcp.call("edit_file", { path: "secret", oldText: text, newText: text })).text).toMatch(
        /^Refused: "read"/,
      );
    await laptop.run("device", "allow", "read", "shell");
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
    vi.stubEnv("TOWLINE_HOME", laptop.state());
    expect(await ask("device", (api) => api.retire()).finally(vi.unstubAllEnvs)).toBe(true);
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
