import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { testWorld, until } from "../harness/index.ts";
import { linkForSessions, startSession, TestViewer, untilState } from "../harness/sessions.ts";
import { findAgent, StubModel } from "../harness/stub-model.ts";

test.skipIf(!findAgent("claude"))(
  "Claude Code from npm asks for attention, and remembers after a power cut",
  async () => {
    const world = testWorld();
    const hub = await world.hub();
    const laptop = world.computer();
    const model = await new StubModel(({ prompt, toolResult }) =>
      prompt.includes("write the proof") && toolResult === undefined
        ? [{ tool: "Bash", input: { command: "echo towed > proof.txt", description: "Write the proof" } }]
        : [{ text: "All is done." }],
    ).start(world);
    model.installClaude(laptop, [laptop.folder("work")]);
    const config = JSON.parse(readFileSync(laptop.path(".claude.json"), "utf8"));
    laptop.folder("", { ".claude.json": JSON.stringify({ ...config, hasSeenAutoDefaultNudge: true }) });
    await linkForSessions(hub, laptop);
    const id = await startSession(hub, "claude");
    const viewer = await new TestViewer(world, hub, id).sees(/for shortcuts|mode/);
    await hub.api.session.send({ id, text: "Please write the proof\nin two lines" });
    await viewer.sees("Do you want to proceed?");
    viewer.viewer.close();
    expect((await untilState(hub, id, "attention")).notice).toContain("permission");
    await hub.api.session.send({ id, text: "" });
    const projects = laptop.path(".claude", "projects");
    const transcripts = () =>
      readdirSync(projects, { recursive: true }).filter((file) => String(file).endsWith(".jsonl"));
    await until(() =>
      transcripts().some((file) => readFileSync(`${projects}/${file}`, "utf8").includes("All is done.")),
    );

    await laptop.powerOff();
    await laptop.run("run");
    await new TestViewer(world, hub, id).sees(/All is done.*(for shortcuts|mode)/s);
    await hub.api.session.send({ id, text: "What did I ask?" });
    const turn = await until(() => model.turns.find(({ prompt }) => prompt.includes("What did I ask?")));
    expect(turn.history).toContain("Please write the proof\nin two lines");
  },
);
