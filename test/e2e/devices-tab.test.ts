import { expect, test } from "vitest";
import { testWorld } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";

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

  await press("intentic-sync pause");
  await press(`intentic-machine sync mirror off --sandbox ${sandboxId}`);
  expect(await pairings()).toMatchObject([{ sandboxId, paused: true, mirroring: "off" }]);
  await press("intentic-machine sync resume");
  for (const verb of ["clean", "mirror ignore --port 3000", "uninstall"])
    await press(`intentic-machine sync ${verb} --sandbox ${sandboxId}`);
  expect([await pairings(), await hub.isOnline()]).toEqual([[], true]);
});
