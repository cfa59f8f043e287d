import { once } from "node:events";
import { chromium } from "playwright-core";
import { addFixtureKind, TestAgent } from "../harness/agents.ts";
import { linkForSessions } from "../harness/sessions.ts";
import { findProgram, until } from "../harness/wait.ts";
import type { World } from "../harness/world.ts";
import { type Benchmark, median, percentile, privateMegabytes, samples, timed } from "./measure.ts";

const UPDATES = 500;
const LONG_TRANSCRIPT = 100_000;

async function fixtureAgent(world: World) {
  const hub = await world.hub();
  const laptop = world.computer();
  await addFixtureKind(laptop);
  await linkForSessions(hub, laptop);
  const agent = await TestAgent.start(hub);
  await agent.phase("ready");
  return { hub, laptop, agent };
}

export const delay: Benchmark = {
  async run(world, report) {
    const { hub, laptop, agent } = await fixtureAgent(world);
    const socket = hub.socket("/ws", hub.token);
    await once(socket, "open");
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "agent.subscribe", params: { id: agent.id } }));
    const delays: number[] = [];
    socket.on("message", (data) => {
      const event = JSON.parse(String(data)).params?.result;
      if (event?.type === "message") delays.push(Number(process.hrtime.bigint() - BigInt(event.text)) / 1e6);
    });
    await agent.send(`clock ${UPDATES} 10`);
    await until(() => delays.length === UPDATES);
    const measure = "An agent's update, stored and at a JSON-RPC subscriber";
    report({
      measure: `${measure}, p50`,
      unit: "ms",
      ours: median(delays),
      target: "≤ 5 ms",
      met: median(delays) <= 5,
    });
    report({ measure: `${measure}, p99`, unit: "ms", ours: percentile(delays, 0.99) });
    report({
      measure: "An ACP session's holder, private",
      unit: "MB",
      ours: privateMegabytes(laptop.pid(`s-${agent.id}`)),
    });
  },
};

export const transcript: Benchmark = {
  async run(world, report) {
    const { hub, agent } = await fixtureAgent(world);
    const newest = async () => (await hub.api.agent.transcript({ id: agent.id, limit: 1 })).events[0];
    const storing = await timed(async () => {
      await agent.send(`toil ${LONG_TRANSCRIPT / 10}`);
      await until(async () => (await newest()).type === "turn", "the long turn", 120_000);
    });
    const { seq } = await newest();
    report({
      measure: "Events from an agent into the transcript",
      unit: "/s",
      ours: (1000 * seq) / storing,
      rate: true,
    });
    const executablePath = findProgram("chromium");
    if (!executablePath) return console.log("| The panel's time is not measured: chromium is missing | | | | |");
    const browser = await chromium.launch({
      executablePath,
      args: ["--disable-gpu", "--disable-background-networking"],
    });
    world.defer(() => browser.close());
    const short = await TestAgent.start(hub);
    await short.ask("toil 1");
    async function open({ id }: TestAgent, lastStep: number): Promise<number> {
      const page = await browser.newPage();
      await page.goto(`${hub.url}/#token=${hub.token}`);
      await page.locator(".shell").waitFor();
      await page.goto("about:blank");
      const took = await timed(async () => {
        await page.goto(`${hub.url}/#/sessions/${id}`, { waitUntil: "commit" });
        await page.locator(".prose", { hasText: `Step ${lastStep} ` }).waitFor();
      });
      await page.close();
      return took;
    }
    const openings = await samples(5, () => open(agent, LONG_TRANSCRIPT / 10));
    const peers = { "one of 13 events": median(await samples(5, () => open(short, 1))) };
    const measure = `A link to a transcript of ${seq.toLocaleString("en")} events, until its end is on the page`;
    report({ measure, unit: "ms", ours: median(openings), peers, target: "< 1 s", met: median(openings) < 1000 });
  },
};
