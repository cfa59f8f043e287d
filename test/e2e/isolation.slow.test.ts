import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { sleep, testWorld, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";

const BLOWS = 50;

async function served() {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ env: { TOWLINE_WORKER_BEAT_MS: "250" } });
  const { dir } = await pair(hub, laptop);
  await hub.link(laptop, { roots: [dir] });
  return { hub, laptop, dir };
}

/** Kills the worker, or every fifth time freezes it, and waits for its successor. */
async function batter(laptop, name: string): Promise<void> {
  for (let blow = 0; blow < BLOWS; blow++) {
    const pid = laptop.pid(name);
    process.kill(pid, blow % 5 === 0 ? "SIGSTOP" : "SIGKILL");
    await until(
      () =>
        !isAlive(pid) &&
        laptop.pid(name) !== pid &&
        laptop.json("status").then(({ workers }) => workers[name].state === "running"),
    );
  }
}

/** Repeats the work until the blows have ended, and gives how often it ran. */
async function during(blows: Promise<void>, work: (round: number) => Promise<void>): Promise<number> {
  let [over, round] = [false, 0];
  const ended = blows.finally(() => {
    over = true;
  });
  for (; !over; await sleep(5)) await work(round++);
  await ended;
  return round;
}

test("killing or freezing the sync worker 50 times fails no tool call and never drops the device socket", async () => {
  const { hub, laptop } = await served();
  const mcp = await hub.mcp();
  const before = await laptop.status();
  let last = "";
  const rounds = await during(batter(laptop, "sync"), async (round) => {
    last = `round ${round}`;
    expect((await mcp.call("write_file", { path: "note.txt", content: last })).isError).toBe(false);
    expect((await mcp.call("run_command", { command: "cat note.txt" })).text).toContain(last);
  });
  expect(rounds).toBeGreaterThan(BLOWS);
  await laptop.run("sync", "flush");
  expect(readFileSync(`${hub.workspace}/note.txt`, "utf8")).toBe(last);
  const after = await laptop.status();
  expect([after.workers.device, after.device, after.workers.sync.restarts]).toEqual([
    before.workers.device,
    before.device,
    BLOWS,
  ]);
});

test("killing or freezing the device worker 50 times loses no edit and never drops the sync socket", async () => {
  const { hub, laptop, dir } = await served();
  const before = await laptop.status();
  const connections = () => readFileSync(laptop.state("logs", "sync.log"), "utf8").match(/connected/g).length;
  const connected = connections();
  const rounds = await during(batter(laptop, "device"), async (round) => {
    const [from, to] = round % 2 ? [dir, hub.workspace] : [hub.workspace, dir];
    writeFileSync(`${from}/${round}.txt`, `round ${round}`);
    await until(() => readFileSync(`${to}/${round}.txt`, "utf8") === `round ${round}`);
  });
  expect(rounds).toBeGreaterThan(BLOWS);
  const after = await laptop.status();
  expect([after.workers.sync, connections(), after.workers.device.restarts]).toEqual([
    before.workers.sync,
    connected,
    BLOWS,
  ]);
  await until(() => hub.isOnline());
});
