import { expect, test } from "vitest";
import { commit, git } from "../harness/git.ts";
import { findProgram, testWorld, until } from "../harness/index.ts";
import { linkForSessions, untilState, watchShell } from "../harness/sessions.ts";
import { findAgent, StubModel } from "../harness/stub-model.ts";

test.skipIf(!findAgent("claude"))(
  "Claude Code from npm opens with the seeding prompt, even one like an option",
  async () => {
    const world = testWorld();
    const [hub, model] = await Promise.all([world.hub(), new StubModel(() => [{ text: "Read." }]).start(world)]);
    const laptop = world.computer();
    model.installClaude(laptop, [laptop.folder("work")]);
    await linkForSessions(hub, laptop);
    const seed = "--help me:\n- read the notes";
    await hub.api.project.create({ name: "Atlas", prompt: seed });
    await hub.api.session.start({ machine: "laptop", kind: "claude", project: "Atlas" });
    const turn = await until(() => model.turns.find(({ prompt }) => prompt.includes(seed)), "the seed", 90_000);
    expect(turn.prompt).toContain(laptop.path("towline", "context"));
  },
);

test.skipIf(!findProgram("bwrap"))(
  "a confined session commits in its worktree and writes a note after a power cut, until its root is taken away",
  async () => {
    const world = testWorld();
    const hub = await world.hub();
    const laptop = world.computer();
    const root = await linkForSessions(hub, laptop);
    git(root, "init");
    commit(root, { "a.txt": "one\n" });
    await laptop.run("confine", "kind", "shell");
    const { name: project } = await hub.api.project.create({ name: "Atlas" });
    const { id, worktree } = await hub.api.session.start({ machine: "laptop", kind: "shell", project, worktree: true });
    await laptop.powerOff();
    await untilState(hub, id, "offline");
    await laptop.run("run");
    await untilState(hub, id, "working", "idle");
    const committing = "git -c user.name=A -c user.email=a@example.com commit -qam Two";
    const viewer = await watchShell(world, hub, id);
    viewer.type(`echo two >> a.txt; ${committing}; ls ${root} > "$TOWLINE_CONTEXT/seen.md"; echo $((6 * 7))th\r`);
    await viewer.sees("42th");
    expect(git(root, "log", "-1", "--format=%s", worktree.branch)).toBe("Two");
    expect((await until(() => hub.api.note.read({ project, path: "seen.md" }))).content).toBe("");

    await laptop.run("device", "allow", "--root", laptop.folder("other"));
    await laptop.run("device", "deny", "--root", root);
    await expect(hub.api.git.status({ id })).rejects.toThrow("is outside the folders");
    await expect(hub.api.session.send({ id, text: "" })).rejects.toThrow("is outside the folders");
  },
);
