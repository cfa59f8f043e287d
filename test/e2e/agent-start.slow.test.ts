import { expect, test } from "vitest";
import { addFixtureKind, TestAgent } from "../harness/agents.ts";
import { testWorld } from "../harness/index.ts";
import { linkForSessions } from "../harness/sessions.ts";

async function slowMachine(env = {}) {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ env });
  await addFixtureKind(laptop, "fixture", "--start-ms", "20000");
  await linkForSessions(hub, laptop);
  return hub;
}

test("an agent that takes 20 s to start works, and takes the message that waited for it", async () => {
  const agent = await TestAgent.start(await slowMachine());
  const message = await agent.send("hello");
  expect((await agent.turn(message, 90_000)).at(-2)).toMatchObject({ text: "You said: hello" });
}, 150_000);

test("an agent that misses the deadline is ended, with its stderr shown", async () => {
  const hub = await slowMachine({ TOWLINE_AGENT_START_MS: "10000" });
  expect(await hub.computer.try("session", "start", "--kind", "fixture")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/did not answer within 10 s.*warming up/s),
  });
});
