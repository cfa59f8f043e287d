import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { TestAgent, textIn } from "../harness/agents.ts";
import { type Computer, findProgram, repository, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { linkForSessions, startSession, TestViewer, untilState, watchShell } from "../harness/sessions.ts";
import { findAgent, StubModel } from "../harness/stub-model.ts";

describe.skipIf(!findProgram("bwrap"))("confinement by bubblewrap, without privileges", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let root: string;
  let run: (command: string) => Promise<string>;

  beforeAll(async () => {
    hub = await world.hub();
    const env = {
      CLOUD_KEY: "cloud-secret",
      WANTED: "wanted-value",
      TOWLINE_SESSION_GRACE_MS: "300",
      TOWLINE_FENCE_LOOK_MS: "50",
    };
    laptop = world.computer({ unprivileged: true, env });
    laptop.folder("", {
      "diary.txt": "private-words",
      "work/app/code.txt": "own-code",
      "work/other/code.txt": "other-code",
    });
    root = await linkForSessions(hub, laptop, { allow: "sessions,shell,read" });
    const tools = await hub.mcp();
    run = async (command) => (await tools.call("run_command", { command })).text;
  });

  /** Says what of the machine a shell can see, read and write. */
  const survey = (): string =>
    [
      "cat code.txt ../other/code.txt",
      `cat ${laptop.path("diary.txt")} ${laptop.state("device.json")} /proc/[0-9]*/environ | tr '\\0' '\\n' | grep -E 'private-|token|-secret|-value'`,
      `for f in made ../made ${laptop.path("made")} /usr/made /made /tmp/made ~/made; do touch $f && echo "wrote $f"; done`,
      `echo sockets=$(find ${laptop.state()} /tmp /run -type s | wc -l) tmp=$(stat -f -c %T /tmp)`,
    ].join("; ");

  test("a session has its folder, a home and a /tmp on the disk, and nothing else of the user's", async () => {
    await laptop.run("confine", "kind", "shell", "--env", "WANTED");
    const { id } = await hub.api.session.start({ machine: "laptop", kind: "shell", dir: "app" });
    const viewer = await watchShell(world, hub, id);
    viewer.type(`(${survey()}) >seen 2>/dev/null; echo over-$((1+1))\r`);
    await viewer.sees("over-2");
    const seen = readFileSync(path.join(root, "app/seen"), "utf8");
    expect(seen).toMatch(/own-code.*wanted-value.*wrote made.*wrote \/tmp\/made.*sockets=0/s);
    expect(seen).not.toMatch(/other-code|private-words|token|cloud-secret|wrote \/(usr\/)?made/);
    expect(["work/app/made", "work/made", "made"].filter((file) => existsSync(laptop.path(file)))).toEqual([
      "work/app/made",
    ]);
    const [tmp] = readdirSync(laptop.state("confined/tmp"));
    expect(existsSync(laptop.state("confined/tmp", tmp, "made"))).toBe(true);
    expect((await hub.api.session.get({ id })).fence.confined).toBe(true);

    viewer.type("setsid sleep 4321 &\r");
    const sleepers = () => laptop.processes().filter(({ command }) => command.startsWith("sleep 4321"));
    await until(() => sleepers().length === 1);
    await hub.api.session.stop({ id });
    expect(sleepers()).toEqual([]);
    await until(() => readdirSync(laptop.state("confined/tmp")).length === 0);
    const next = await watchShell(world, hub, await startSession(hub));
    next.type("ls ~ | sed s/^/kept-/; exit 7\r");
    await next.sees("kept-made");
    expect(await until(() => next.state.state === "ended" && next.state)).toMatchObject({ code: 7 });
  });

  test("a session reads its attachments, and no more of the state even where it may read the home", async () => {
    await laptop.run("confine", "kind", "shell", "--read", "~");
    const id = await startSession(hub);
    const viewer = await watchShell(world, hub, id);
    const attachments = [{ name: "note.txt", data: btoa("attached-words") }];
    await hub.api.session.send({ id, text: `echo "[$(ls ${laptop.state()})]"; cat`, attachments });
    expect((await viewer.sees("attached-words")).text).toContain("[sessions]");
  });

  test("Ctrl-C reaches a program that handles it, and does not end the session", async () => {
    await laptop.run(
      "kinds",
      "add",
      "trapper",
      "--",
      "sh",
      "-c",
      "trap 'echo caught' INT; echo armed; while :; do sleep 1; done",
    );
    await laptop.run("confine", "kind", "trapper");
    const id = await startSession(hub, "trapper");
    const viewer = await new TestViewer(world, hub, id).sees("armed");
    for (const wanted of [/caught/, /caught.*caught/s]) {
      viewer.type("\x03");
      await viewer.sees(wanted);
    }
    expect((await hub.api.session.stop({ id })).ending.reason).toContain("stopped");
  });

  test("an ACP agent that npm installed in the home folder runs", async () => {
    const entryPoints = [path.join(repository, "test/fixtures/acp-agent.mjs")];
    const [bundle] = buildSync({
      entryPoints,
      bundle: true,
      platform: "node",
      format: "esm",
      write: false,
    }).outputFiles;
    const packages = laptop.folder("tools/node_modules", {
      "agent/main.mjs": '#!/usr/bin/env node\nimport "../beside/index.mjs";',
      "beside/index.mjs": bundle.contents,
    });
    await laptop.spawn("sh", ["-c", "chmod +x $0/agent/main.mjs && ln -s $0/agent/main.mjs ~/agent", packages]).ended;
    await laptop.run("kinds", "add", "fixture", "--acp", "--", laptop.path("agent"));
    await laptop.run("confine", "kind", "fixture");
    const agent = await TestAgent.start(hub);
    expect(textIn(await agent.turn(await agent.send("hello")))).toContain("hello");
  });

  test("a link's commands are bound by its roots, and its state stays hidden in a folder that it may read", async () => {
    await laptop.run("confine", "commands");
    const seen = await run(`cd app; (${survey()}) 2>/dev/null`);
    expect(seen).toMatch(/own-code.*other-code.*sockets=0/s);
    expect(seen).not.toMatch(/private-words|token|cloud-secret/);
    expect(existsSync(laptop.path("made"))).toBe(false);
    const late = await (await hub.mcp()).call("run_command", { command: "sleep 4322 & sleep 4322", timeoutMs: 1000 });
    expect(late.text).toContain("timed out");
    await until(() => !laptop.processes().some(({ command }) => command.includes("sleep 4322")));
    expect(await run("(sleep 0.2; echo late >/tmp/log) >/dev/null 2>&1 & exit 3")).toContain("Exit code 3");
    await until(async () => (await run("cat /tmp/log")).includes("late"));

    const { url } = await mockServer(world, (_request, response) => response.end("reached-it"));
    const fetch = `node -e 'fetch("${url}").then((r) => r.text()).then(console.log, () => console.log("cut-off"))'`;
    expect(await run(fetch)).toContain("reached-it");
    await laptop.run("confine", "commands", "--read", "~", "--no-network");
    const wider = await run(`${fetch}; (${survey()}) 2>/dev/null`);
    expect(wider).toMatch(/cut-off.*private-words.*sockets=0/s);
    expect(wider).not.toContain("token");
    expect(existsSync(laptop.path("made"))).toBe(false);
  });

  test("a root inside another cannot be turned into a way out", async () => {
    await laptop.run("confine", "commands");
    const inner = laptop.folder("work/outer/inner");
    await laptop.run("device", "allow", "--root", inner);
    await run(`mv outer gone && mkdir outer && ln -s ${laptop.folder("vault", { key: "vault-key" })} outer/inner`);
    expect(await run(`cat ${laptop.path("vault/key")}`)).toContain("No such file");
    expect((await (await hub.mcp()).call("read_file", { path: laptop.path("vault/key") })).text).toContain("Refused");
  });

  test.skipIf(!findProgram("busybox"))("a root filesystem of static busybox takes the system's place", async () => {
    const rootfs = laptop.folder("rootfs", { "etc/issue": "own-system" });
    mkdirSync(path.join(rootfs, "bin"));
    copyFileSync(findProgram("busybox"), path.join(rootfs, "bin/busybox"));
    for (const name of ["sh", "cat", "ls", "touch"]) symlinkSync("busybox", path.join(rootfs, "bin", name));
    laptop.own();
    await laptop.run(
      "kinds",
      "add",
      "boxed",
      "--",
      "/bin/sh",
      "-c",
      "cat /etc/issue app/code.txt; ls /usr; touch /etc/x; exit 5",
    );
    await laptop.run("confine", "kind", "boxed", "--rootfs", rootfs);
    const id = await startSession(hub, "boxed");
    await new TestViewer(world, hub, id).sees(/own-systemown-code.*\/usr: No such file.*Read-only/s);
    expect((await untilState(hub, id, "ended")).ending.code).toBe(5);
  });

  test.skipIf(!findAgent("claude"))("Claude Code from npm works in its folder, and not beside it", async () => {
    const desktop = world.computer();
    const command = `echo towed >proof.txt; cat ${desktop.path("diary.txt")}`;
    const model = await new StubModel(({ toolResult }) =>
      toolResult === undefined
        ? [{ tool: "Bash", input: { command, description: "Look" } }]
        : [{ text: "All is done." }],
    ).start(world);
    desktop.folder("", { "diary.txt": "private-words" });
    model.installClaude(desktop, []);
    const work = await linkForSessions(hub, desktop, { name: "desktop" });
    await desktop.run("kinds", "add", "once", "--", "claude", "-p", "Go", "--allowedTools=Bash");
    await desktop.run("confine", "kind", "once");
    await new TestViewer(world, hub, await startSession(hub, "once", "desktop")).sees("All is done.");
    expect(readFileSync(path.join(work, "proof.txt"), "utf8")).toBe("towed\n");
    expect(model.turns.at(-1).toolResult).toContain("No such file");
  });

  test("it fails closed: a folder that holds the home, a damaged setting, and no bubblewrap", async () => {
    expect((await laptop.try("confine", "kind", "shell", "--write", "~")).stderr).toContain("would confine nothing");
    expect((await laptop.try("confine", "kind", "shell", "--read", laptop.state("run"))).stderr).toContain("own state");
    const settings = readFileSync(laptop.state("fleet.json"));
    laptop.folder(".towline", { "fleet.json": "{" });
    expect(await run("touch free")).toContain("damaged");
    await expect(startSession(hub)).rejects.toThrow("damaged");
    laptop.folder(".towline", { "fleet.json": settings });

    await laptop.run("run", "--stop");
    laptop.env.TOWLINE_BWRAP = laptop.path("absent");
    await laptop.run("run");
    await until(async () => (await run("touch free")).includes("needs bubblewrap"));
    await expect(startSession(hub)).rejects.toThrow("needs bubblewrap");
    expect(existsSync(path.join(root, "free"))).toBe(false);
    await laptop.run("confine", "commands", "--off");
    expect(await run(`cat ${laptop.path("diary.txt")}`)).toContain("private-words");
  });
});
