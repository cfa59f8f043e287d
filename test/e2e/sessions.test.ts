import { beforeAll, expect, test } from "vitest";
import { type Computer, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { linkForSessions, startSession, watchShell } from "../harness/sessions.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let root: string;

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer({ unprivileged: true });
  root = await linkForSessions(hub, laptop);
});

test("a shell runs", async () => {
  const id = await startSession(hub);
  const viewer = await watchShell(world, hub, id);
  viewer.type("pwd; exit 3\r");
  await viewer.sees(root);
  await until(() => viewer.state.state === "ended");
  expect(viewer.state).toMatchObject({ code: 3 });
});
