import { expect, test } from "vitest";
import { testWorld } from "../harness/index.ts";

test("a linked machine answers an MCP client through the hub", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ unprivileged: true });
  const root = laptop.folder("work");
  await hub.link(laptop, { roots: [root] });
  const mcp = await hub.mcp();
  expect((await mcp.call("describe")).text).toContain(root);
  await laptop.run("run", "--stop");
  expect(laptop.processes()).toEqual([]);
});
