import { expect, test } from "vitest";
import { testWorld, until } from "../harness/index.ts";
import { pair, serveInWorkspace } from "../harness/pairing.ts";
import { REPORT_SHAPES } from "../harness/sandbox.ts";

test("the buttons of a sandbox's Devices tab drive a pairing, under either program name", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ home: "it's home" });
  await hub.link(laptop, { allow: "shell" });
  const { sandboxId } = await pair(hub, laptop);
  const mcp = await hub.mcp();
  const press = async (command: string) => {
    const { text } = await mcp.call("run_command", { command });
    expect(text).toMatch(/^Exit code 0/);
    return text.split("\n")[2];
  };
  const pairings = async () => JSON.parse(await press("intentic-sync status --json")).pairings;

  for (const host of ["127.0.0.1", "127.0.0.2"]) await serveInWorkspace(hub, "(socket) => socket.end()", { host });
  await until(async () => (await laptop.status()).sync.ports.length === 2);
  const { sync } = JSON.parse(await press("intentic-machine status --json"));
  expect(REPORT_SHAPES.later.parse(sync).ports.map(({ state }) => state)).toEqual(["mirrored", "mirrored"]);
  expect(REPORT_SHAPES.earlier.parse(JSON.parse(await press("intentic-sync status --json"))).ports).toHaveLength(2);
  const listing = await fetch(`${hub.url}/ports`, { headers: { authorization: `Bearer ${hub.token}` } });
  const { ports } = (await listing.json()) as { ports: { host: string; forwardable: boolean }[] };
  expect(ports.map(({ host, forwardable }) => `${host} ${forwardable}`).sort()).toEqual([
    "127.0.0.1 false",
    "127.0.0.1 true",
  ]);

  await press("intentic-sync pause");
  await press(`intentic-machine sync mirror off --sandbox ${sandboxId}`);
  expect(await pairings()).toMatchObject([{ sandboxId, paused: true, mirroring: "off" }]);
  await press("intentic-machine sync resume");
  for (const verb of ["clean", "mirror ignore --port 3000", "uninstall"])
    await press(`intentic-machine sync ${verb} --sandbox ${sandboxId}`);
  expect([await pairings(), await hub.isOnline()]).toEqual([[], true]);
});
