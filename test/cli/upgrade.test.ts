import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { copyProgram } from "../../platform/program-copy.ts";
import type { HostClient } from "../../protocol/host-contract.ts";
import { rpcClient } from "../../protocol/rpc-client.ts";
import { collect } from "../harness/fleet.ts";
import { buildFolder, sharedWorld, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { QUICK_TRIALS } from "../harness/releases.ts";

const world = sharedWorld();
const laptop = world.computer({ env: QUICK_TRIALS });
let host: HostClient;

/** An intentic sandbox, which closes a machine's socket as soon as it has a newer one. */
beforeAll(async () => {
  const { server, url } = await mockServer(world, (_, response) => response.end('{"id":"pc","token":"iht_test"}'));
  const sockets = new WebSocketServer({ server });
  sockets.on("connection", (socket) => {
    socket.once("message", async () => {
      const client: HostClient = rpcClient(socket);
      await client.setScopes({ shell: "on" });
      for (const other of sockets.clients) if (other !== socket) other.close(1000);
      host = client;
    });
  });
  await laptop.run(
    "device",
    "setup",
    "--url",
    url,
    "--pair",
    "code",
    "--allow",
    "shell",
    "--root",
    ".",
    "--no-autostart",
  );
  await until(() => host);
});

test("a sandbox that asks a checkout to upgrade is told how it is updated", async () => {
  expect(await collect(host.runAgentFlow({ op: "upgrade" }))).toEqual([
    { kind: "error", message: expect.stringContaining("git pull") },
  ]);
});

test("a sandbox can restart the agent, and hears so first", async () => {
  const [before, supervisor] = [host, laptop.pid("supervisor")];
  expect(await collect(host.runAgentFlow({ op: "restart" }))).toMatchObject([{ kind: "result" }]);
  await until(() => host !== before);
  expect(laptop.pid("supervisor")).not.toBe(supervisor);
});

test("upgrade moves the agent to a changed checkout, copies nothing, and lets a command finish without its socket", async () => {
  const changed = path.join(laptop.scratch, "changed");
  copyProgram(buildFolder, changed);
  const info = JSON.parse(readFileSync(`${changed}/build.json`, "utf8"));
  writeFileSync(`${changed}/build.json`, JSON.stringify({ ...info, id: "changed" }));
  laptop.cli = `${changed}/cli-main.cjs`;
  const command = "touch begun; until [ -e go ]; do sleep 0.05; done; echo still heard && touch finished";
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "run_command", arguments: { command } } };
  host.mcp(call).catch(() => {});
  await until(() => existsSync(laptop.path("begun")));

  expect(await laptop.json("upgrade")).toMatchObject({ build: `${info.version}+changed` });
  await expect.poll(async () => (await laptop.status()).summary).toBe("1 of 1 link connected");
  expect(existsSync(laptop.state("program"))).toBe(false);
  writeFileSync(laptop.path("go"), "");
  await until(() => existsSync(laptop.path("finished")));
  await expect.poll(() => laptop.processes().filter((process) => !process.command.includes(changed))).toEqual([]);
});

test("a damaged list of upgrades is kept and named, and the link goes on", async () => {
  writeFileSync(laptop.state("upgrade.json"), "{");
  expect(await laptop.run("status")).toMatch(/1 of 1 link connected[\s\S]*upgrade\.json is damaged/);
  await laptop.run("run", "--stop");
  expect(laptop.processes()).toEqual([]);
  expect(readFileSync(laptop.state("upgrade.json"), "utf8")).toBe("{");
});
