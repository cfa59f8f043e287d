import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { sleep, testWorld, until } from "../harness/index.ts";
import { exchange, pair, serveInWorkspace } from "../harness/pairing.ts";

test("a tunnel that takes 7 s to open, stalls for 25 s mid-transfer and then drops still carries everything", async () => {
  const world = testWorld();
  const hub = await world.hub();
  const relay = await world.relay(hub.url);
  const laptop = world.computer();
  const { port } = await serveInWorkspace(hub, "(socket) => socket.pipe(socket)");
  relay.blackHole(true);
  const [pairing] = await Promise.all([pair(hub, laptop, { url: relay.url }), sleep(7000).then(() => relay.resume())]);

  const content = randomBytes(40_000_000);
  relay.delayMs = 200;
  writeFileSync(path.join(hub.workspace, "large.bin"), content);
  await sleep(500);
  relay.blackHole(true);
  await sleep(25_000);
  relay.delayMs = 0;
  relay.resume();
  const copy = path.join(pairing.dir, "large.bin");
  await until(() => existsSync(copy) && readFileSync(copy).equals(content), "the large file");

  relay.close();
  await until(async () => (await pairing.status()).connection.state === "connecting");
  await relay.open();
  expect(await until(() => exchange(port, "back"))).toBe("back");
}, 120_000);
