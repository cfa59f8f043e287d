import { readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addFixtureKind, TestAgent, textIn } from "../harness/agents.ts";
import type { Computer } from "../harness/computer.ts";
import type { TestHub } from "../harness/hub.ts";
import { linkForSessions } from "../harness/sessions.ts";
import { World } from "../harness/world.ts";

const world = new World();
let hub: TestHub;
let laptop: Computer;
let root: string;

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer();
  await addFixtureKind(laptop);
  root = await linkForSessions(hub, laptop);
});
afterAll(() => world.dispose());

test("an agent takes a prompt, asks, and runs the command once it is allowed", async () => {
  const agent = await TestAgent.start(hub);
  const message = await agent.send("run echo hi >> ran");
  const approval = await agent.approval();
  expect(approval).toMatchObject({ kind: "execute", command: "echo hi >> ran" });
  await hub.api.approval.allow({ id: approval.id });
  expect(textIn(await agent.turn(message))).toBe("Done.");
  expect(readFileSync(path.join(root, "ran"), "utf8")).toBe("hi\n");
  await hub.api.session.stop({ id: agent.id });
  expect((await agent.ended()).at(-1)).toMatchObject({ type: "ended" });
});
