import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { TestAgent, textIn } from "../harness/agents.ts";
import { testWorld, until } from "../harness/index.ts";
import { linkForSessions } from "../harness/sessions.ts";
import { isInstalled, REAL_AGENTS } from "../harness/stub-agents.ts";

const START_MS = 120_000;
const COMMAND = `echo ${"towed-".repeat(80)} > scratch.txt\necho towed > proof.txt`;

for (const [kind, real] of Object.entries(REAL_AGENTS)) {
  test.skipIf(!isInstalled(real))(
    `${real.program} from npm takes a prompt, asks, runs a command, is cancelled, and loads with its mode and model`,
    async () => {
      const world = testWorld();
      const hub = await world.hub();
      const laptop = world.computer();
      const root = laptop.folder("work");
      let isStalled = false;
      await real.install(world, laptop, root, ({ history, prompt, ranTool }) => {
        if (prompt.includes("What did I ask"))
          return { text: history.includes("write the proof") ? "For the proof." : "No idea." };
        if (ranTool || !/write the proof|take your time/.test(prompt)) return { text: "All is done." };
        if (prompt.includes("write the proof")) return { command: COMMAND };
        isStalled = true;
        return new Promise(() => {});
      });
      await linkForSessions(hub, laptop);

      const agent = await TestAgent.start(hub, { kind, mode: real.modes.asking });
      const asking = await agent.send("Please write the proof");
      const approval = await agent.approval(START_MS);
      expect(approval.kind).toBe("execute");
      expect(approval.command).toContain(COMMAND);
      expect(existsSync(path.join(root, "proof.txt"))).toBe(false);
      await hub.api.approval.allow({ id: approval.id });
      expect(textIn(await agent.turn(asking))).toContain("All is done.");
      expect(readFileSync(path.join(root, "proof.txt"), "utf8")).toBe("towed\n");

      const stalling = await agent.send("Now take your time");
      await until(() => isStalled);
      await hub.api.agent.cancel({ id: agent.id });
      expect((await agent.turn(stalling)).at(-1)).toMatchObject({ reason: "cancelled" });

      const { current, choices } = (await agent.get()).agent.model;
      const model = choices.findLast(({ id }) => id !== current).id;
      await hub.api.agent.setModel({ id: agent.id, model });
      await hub.api.agent.setMode({ id: agent.id, mode: real.modes.other });
      await laptop.powerOff();
      await until(async () => (await agent.get()).state === "offline");
      await laptop.run("run");
      expect((await agent.phase("ready", START_MS)).agent).toMatchObject({
        mode: { current: real.modes.other },
        model: { current: model },
      });
      expect(await agent.ask("What did I ask?")).toContain("For the proof.");
      expect(textIn(await agent.events()).match(/All is done/g)).toHaveLength(1);
    },
    300_000,
  );
}
