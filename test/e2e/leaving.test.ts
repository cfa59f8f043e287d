import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { testWorld, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";

test("dropping a link ends its tokens and not the pairing, and a former folder's trash keeps its retention", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ env: { TOWLINE_FORMER_TRASH_MS: "100" } });
  await hub.link(laptop);
  await pair(hub, laptop);
  const mcp = await hub.mcp();
  await laptop.run("device", "uninstall");
  await expect(mcp.call("describe")).rejects.toThrow("revoked");
  expect([await hub.api.machine.list(), await hub.api.sync.list()]).toMatchObject([[], [{ machine: "laptop" }]]);

  await pair(hub, laptop, { portsOnly: true });
  const [former] = readdirSync(laptop.state("sync"));
  const hour = Math.floor(Date.now() / 3_600_000);
  const [young, old] = [1, 31].map((days) => laptop.state("sync", former, "trash", String(hour - 24 * days)));
  for (const folder of [young, old]) mkdirSync(folder, { recursive: true });
  await until(() => !existsSync(old));
  expect(existsSync(young)).toBe(true);
});
