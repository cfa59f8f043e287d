import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { addFixtureKind, TestAgent, textIn } from "../harness/agents.ts";
import { type Computer, sharedWorld, signal, type TestHub, until } from "../harness/index.ts";
import type { Relay } from "../harness/relay.ts";
import { linkForSessions, untilReady } from "../harness/sessions.ts";

const world = sharedWorld();
let hub: TestHub;
let relay: Relay;
let laptop: Computer;
let root: string;

beforeAll(async () => {
  hub = await world.hub();
  relay = await world.relay(hub.url);
  laptop = world.computer({ env: { TOWLINE_JOURNAL_BYTES: "2000" } });
  const kinds = [["fixture"], ["stubborn", "--stuck-mode"], ["forgetful", "--no-load"]];
  await Promise.all(kinds.map((kind) => addFixtureKind(laptop, ...kind)));
  root = await linkForSessions(hub, laptop, { url: relay.url });
});

test("an approval outlives the hub and the worker, applies once, and tells the second device who answered", async () => {
  const agent = await TestAgent.start(hub);
  const message = await agent.send("run echo ran >> once");
  const approval = await agent.approval();
  await hub.stop("SIGKILL");
  signal(laptop.pid("sessions"), "SIGKILL");
  await hub.start();
  expect(await hub.api.approval.list()).toEqual([approval]);
  expect((await agent.phase("waiting")).state).toBe("attention");

  const names = ["phone", "tablet"];
  const tokens = await Promise.all(names.map((name) => hub.api.token.create({ name, kind: "owner" })));
  const answers = await Promise.allSettled(
    tokens.map(({ token }) => hub.apiAs(token).approval.allow({ id: approval.id })),
  );
  const first = answers.findIndex(({ status }) => status === "fulfilled");
  expect(answers[first].value.answer).toMatchObject({ decision: "allowed", by: names[first] });
  expect(answers[1 - first].reason.message).toBe(`It was already allowed by ${names[first]}.`);
  await agent.turn(message);
  expect(readFileSync(path.join(root, "once"), "utf8")).toBe("ran\n");
  expect(await hub.api.event.query({})).toContainEqual(
    expect.objectContaining({ action: "approval.allowed", actor: names[first] }),
  );
});

test("a transcript loses and doubles nothing when the link, the worker and the hub break in a turn", async () => {
  const agent = await TestAgent.start(hub);
  const message = await agent.send("count 1000000 1");
  const newest = async () => (await hub.api.agent.transcript({ id: agent.id, limit: 1 })).newest;
  const breaks = [
    () => relay.cut(),
    () => signal(laptop.pid("sessions"), "SIGKILL"),
    () => hub.stop("SIGKILL").then(() => hub.start()),
  ];
  for (const breakIt of [() => {}, ...breaks]) {
    await breakIt();
    const before = await newest();
    await until(async () => (await newest()) > before + 100);
  }
  await hub.api.agent.cancel({ id: agent.id });
  const numbers = textIn(await agent.turn(message))
    .trim()
    .split("\n")
    .map(Number);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  expect((await agent.events()).every(({ seq }, index) => seq === index + 1)).toBe(true);
  await until(
    () => readdirSync(laptop.state("sessions", agent.id, "journal-1")).length === 1,
    "delivered events to be deleted",
  );
});

test("after a power cut an agent has its conversation, mode and queue, and what did not come back is reported", async () => {
  const agents = await Promise.all(
    ["fixture", "stubborn", "forgetful"].map((kind) => TestAgent.start(hub, { kind, model: "large" })),
  );
  const [loaded, stubborn, forgetful] = agents;
  const prepare = async (agent: TestAgent) => {
    await agent.ask("hello");
    await hub.api.agent.setMode({ id: agent.id, mode: "plan" });
    await agent.send("run true");
    await agent.send("recall", { message: "queued" });
    return agent.approval();
  };
  const [lapsing] = await Promise.all(agents.map(prepare));
  await laptop.powerOff();
  await until(async () => (await loaded.get()).state === "offline");
  await laptop.run("run");
  await untilReady(hub);

  expect(textIn(await loaded.turn("queued"))).toBe("plan large: hello");
  expect(textIn(await loaded.events())).not.toContain("played back");
  await expect(hub.api.approval.allow({ id: lapsing.id })).rejects.toThrow("already cancelled");
  expect(await stubborn.phase("waiting")).toMatchObject({
    state: "attention",
    notice: expect.stringContaining("did not take"),
    agent: { mode: { current: "default" }, queue: [{ id: "queued" }] },
  });
  expect((await forgetful.phase("waiting")).notice).toContain("The conversation was not taken up");
  await forgetful.send("go on");
  expect(textIn(await forgetful.turn("queued"))).toBe("plan large: ");
});

test("a transcript outlives its machine's place in the hub, until it is deleted", async () => {
  const agent = await TestAgent.start(hub);
  await agent.ask("remember me");
  await hub.api.machine.revoke({ name: "laptop" });
  expect(await hub.computer.run("session", "log", agent.id)).toContain("You said: remember me");
  expect((await hub.api.agent.listTranscripts())[0]).toMatchObject({ id: agent.id, events: 4, prompt: "remember me" });
  expect(await hub.computer.run("session", "transcripts", "--remove", agent.id)).not.toContain(agent.id);
});
