import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { addFixtureKind, TestAgent } from "../harness/agents.ts";
import { writeFiles } from "../harness/folders.ts";
import { commit, git } from "../harness/git.ts";
import { sharedWorld, sleep, until } from "../harness/index.ts";
import { gitState, TwoMachines } from "../harness/moves.ts";
import { untilReady } from "../harness/sessions.ts";

const pair = new TwoMachines(sharedWorld());
const { laptop, server } = pair;
beforeAll(async () => {
  await addFixtureKind(laptop);
  await addFixtureKind(server, "fixture", "--start-ms", "500");
  await pair.start({ relayed: true, fixture: false });
});

const VICTIMS = {
  async source() {
    await laptop.powerOff();
    await laptop.run("run");
  },
  async destination() {
    await server.powerOff();
    await server.run("run");
  },
  async hub() {
    await pair.hub.stop("SIGKILL");
    await pair.hub.start();
  },
};

/** A session in the middle of a turn, whose move therefore stops at `waiting` until the turn is cancelled. */
async function sessionAtWork(name: string) {
  const dir = laptop.folder(`work/${name}`);
  git(dir, "init", "-q");
  commit(dir, { "a.txt": "a\n" });
  writeFiles(dir, { "a.txt": "edited\n", "early.bin": randomBytes(4_000_000) });
  const agent = await TestAgent.start(pair.hub, { dir });
  await agent.ask("The password is swordfish.");
  await agent.send("hang");
  await agent.phase("working");
  return { agent, dir, there: server.path("work", name) };
}

/** Looks at the processes of both machines until told to stop, and gives the most copies that it saw at once. */
function watchCopies(id: string): () => Promise<number> {
  let [most, isWatching] = [0, true];
  const watching = (async () => {
    // A second look tells two copies from one that ended while the other began.
    for (; isWatching; await sleep(100))
      most = Math.max(most, Math.min(pair.holders(id).length, pair.holders(id).length));
  })();
  return async () => {
    isWatching = false;
    await watching;
    return most;
  };
}

for (const step of ["copying", "waiting", "finishing", "switching"] as const) {
  test.each(Object.entries(VICTIMS))(
    `with the %s killed while ${step}, one copy runs and nothing is lost`,
    async (victim, kill) => {
      const { agent, dir, there } = await sessionAtWork(`${step}-${victim}`);
      const mostCopies = watchCopies(agent.id);
      const slowDown = (at: string) => Object.assign(pair.relay, { delayMs: step === at ? 200 : 0 });
      async function killIf(at: string) {
        if (step !== at) return;
        await pair.reaches(agent.id, step);
        await kill();
        pair.relay.delayMs = 0;
      }
      slowDown("copying");
      await pair.hub.api.move.start({ session: agent.id, to: "server" });
      await killIf("copying");
      // A reboot of the source ends the turn, and nothing holds the move up then.
      if (victim !== "source" || step !== "copying") {
        await pair.reaches(agent.id, "waiting");
        writeFiles(dir, { "late.bin": randomBytes(2_000_000) });
        await killIf("waiting");
      }
      slowDown("finishing");
      if (victim !== "source" || step === "finishing" || step === "switching")
        await until(() => pair.hub.api.agent.cancel({ id: agent.id }).then(() => true));
      await killIf("finishing");
      await killIf("switching");

      expect(await pair.ended(agent.id, 60_000)).toMatchObject({ step: "done", generation: 1 });
      await agent.phase("ready");
      expect(await agent.ask("What was it?")).toContain("swordfish");
      expect(await mostCopies()).toBe(1);
      expect(pair.holders(agent.id)).toEqual(["server"]);
      execFileSync("diff", ["-r", "--exclude=.git", dir, there]);
      expect(gitState(there)).toEqual(gitState(dir));
      const prompts = (await agent.events()).flatMap((event) => (event.type === "prompt" ? event.text : []));
      expect(prompts).toEqual(["The password is swordfish.", "hang", "What was it?"]);
      await until(() => !readFileSync(laptop.state("sessions.json"), "utf8").includes(agent.id));
      await pair.hub.api.session.stop({ id: agent.id });
    },
    180_000,
  );
}

test("a source that reboots while it is held starts nothing, until the hub calls the move off", async () => {
  const { agent } = await sessionAtWork("held");
  await pair.hub.api.move.start({ session: agent.id, to: "server" });
  await pair.reaches(agent.id, "waiting");
  pair.relay.blackHole(true);
  await pair.hub.api.agent.cancel({ id: agent.id });
  await pair.reaches(agent.id, "finishing");
  await VICTIMS.source();
  await until(async () => (await agent.get()).state === "moving");
  await expect(agent.send("Anyone there?")).rejects.toThrow("is changing machine");
  expect(pair.holders(agent.id)).toEqual([]);

  await laptop.powerOff();
  await pair.hub.api.move.cancel({ session: agent.id });
  pair.relay.resume();
  await laptop.run("run");
  await agent.phase("ready");
  expect(await agent.ask("recall")).toContain("swordfish");
  expect(pair.holders(agent.id)).toEqual(["laptop"]);
  await pair.hub.api.session.stop({ id: agent.id });
});

test("a copy of an older generation that a backup brings back is refused, and stands down", async () => {
  await untilReady(pair.hub, "server");
  const agent = await TestAgent.start(pair.hub, { dir: laptop.folder("work/backup", { "a.txt": "a" }) });
  await agent.ask("one");
  const backup = readFileSync(laptop.state("sessions.json"));
  expect((await pair.move(agent.id, "server")).step).toBe("done");
  await laptop.powerOff();
  writeFileSync(laptop.state("sessions.json"), backup);
  await laptop.run("run");
  await until(() => !readFileSync(laptop.state("sessions.json"), "utf8").includes(agent.id));
  await until(() => pair.holders(agent.id).join() === "server");
  expect(await agent.get()).toMatchObject({ machine: "server", generation: 1 });
  expect(await agent.ask("two")).toContain("two");
  expect(readFileSync(laptop.path("work/backup/a.txt"), "utf8")).toBe("a");
});
