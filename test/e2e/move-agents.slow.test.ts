import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TestAgent } from "../harness/agents.ts";
import { sleep, testWorld, until } from "../harness/index.ts";
import { TwoMachines } from "../harness/moves.ts";
import { TestViewer, untilState } from "../harness/sessions.ts";
import { isInstalled, REAL_AGENTS } from "../harness/stub-agents.ts";

const START_MS = 90_000;

for (const [kind, real] of Object.entries(REAL_AGENTS)) {
  test.skipIf(!isInstalled(real))(
    `${real.program} from npm remembers its own conversation and keeps its mode, there and back`,
    async () => {
      const world = testWorld();
      const pair = new TwoMachines(world);
      for (const computer of [pair.laptop, pair.server]) {
        await real.install(world, computer, computer.folder("work/app"), ({ history }) => ({
          text: history.includes("<transcript>") ? "Briefed." : `I know ${[...new Set(history.match(/secret-\d/g))]}.`,
        }));
      }
      const dir = pair.laptop.folder("work/app", { "a.txt": "a" });
      await pair.start({ fixture: false });
      const agent = await TestAgent.start(pair.hub, { kind, dir, mode: real.modes.other });
      await agent.phase("ready", START_MS);
      expect(await agent.ask("Remember secret-1")).toContain("I know secret-1.");
      expect((await pair.hub.api.move.preview({ session: agent.id, to: "server" })).conversation).toBe("native");

      for (const [to, told, known] of [
        ["server", "secret-2", "secret-1,secret-2"],
        ["laptop", "secret-3", "secret-1,secret-2,secret-3"],
      ]) {
        await pair.hub.api.move.start({ session: agent.id, to });
        expect(await pair.ended(agent.id, START_MS)).toMatchObject({ step: "done" });
        expect(await agent.phase("ready", START_MS)).toMatchObject({
          machine: to,
          agent: { mode: { current: real.modes.other } },
        });
        expect(await agent.ask(`Remember ${told}`)).toContain(`I know ${known}.`);
      }
    },
    300_000,
  );
}

for (const kind of ["claude", "codex", "gemini"] as const) {
  const real = REAL_AGENTS[`${kind}-acp`];
  test.skipIf(!isInstalled(real))(
    `${kind} from npm, on a terminal, shows its conversation on the new machine`,
    async () => {
      const world = testWorld();
      const pair = new TwoMachines(world);
      for (const computer of [pair.laptop, pair.server]) {
        const folder = computer.folder("work/app");
        await real.install(world, computer, folder, () => ({ text: "Noted for good." }));
        if (kind === "codex")
          appendFileSync(computer.path(".codex/config.toml"), `[projects."${folder}"]\ntrust_level = "trusted"\n`);
      }
      const { hub } = await pair.start({ fixture: false });
      const { id } = await hub.api.session.start({ machine: "laptop", kind, dir: pair.laptop.path("work/app") });
      const viewer = await new TestViewer(world, hub, id).sees(/for shortcuts|mode|Type your message/);
      await untilState(hub, id, "idle");
      await hub.api.session.send({ id, text: "Remember secret-1", enter: false });
      await viewer.sees("secret-1");
      // An Enter that comes with the text is taken for part of a paste.
      await until(async () => {
        await hub.api.session.send({ id, text: "" });
        await sleep(500);
        return viewer.text.includes("Noted");
      });
      await viewer.sees("Noted for good.");
      viewer.viewer.close();
      await until(async () => (await hub.api.move.preview({ session: id, to: "server" })).conversation === "native");
      expect(await pair.move(id, "server")).toMatchObject({ step: "done" });
      await new TestViewer(world, hub, id).sees(/secret-1.*Noted for good/s);
    },
    300_000,
  );
}
