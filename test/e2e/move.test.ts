import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { addFixtureKind, TestAgent } from "../harness/agents.ts";
import { snapshot, writeFiles } from "../harness/folders.ts";
import { commit, git } from "../harness/git.ts";
import { sharedWorld, until } from "../harness/index.ts";
import { gitState, TwoMachines } from "../harness/moves.ts";
import { untilState, watchShell } from "../harness/sessions.ts";

const world = sharedWorld();
const pair = new TwoMachines(world);
const { laptop, server } = pair;
beforeAll(async () => void (await pair.start({ relayed: true })));

const read = (...parts: string[]) => readFileSync(path.join(...parts), "utf8");

async function shellIn(name: string, files: Record<string, string | Uint8Array> = { "a.txt": "a" }) {
  const dir = laptop.folder(`work/${name}`, files);
  const { id } = await pair.hub.api.session.start({ machine: "laptop", kind: "shell", dir });
  return { id, dir };
}

function busyRepository(name: string): string {
  const dir = laptop.folder(`work/${name}`);
  git(dir, "init", "-q");
  commit(dir, {
    ".gitignore": "*.log\n",
    "a.txt": "a\n",
    "old/gone.txt": "g\n",
    "dist/kept.js": "k\n",
    "x.pem": "p\n",
  });
  commit(dir, { "history.txt": randomBytes(5_000_000).toString("base64") });
  git(dir, "remote", "add", "origin", "https://example.com/app.git");
  git(dir, "update-ref", "refs/remotes/origin/main", "HEAD~");
  git(dir, "branch", "-u", "origin/main");
  git(dir, "branch", "side");
  git(dir, "config", "core.fsmonitor", "false");
  writeFiles(dir, { "a.txt": "stashed\n" });
  git(dir, "stash", "-q");
  writeFiles(dir, { "a.txt": "staged\n" });
  git(dir, "add", "a.txt");
  writeFiles(dir, { "a.txt": "unstaged\n", "new ünï.txt": "untracked\n", "run.log": "log" });
  writeFiles(dir, { ".git/hooks/pre-commit": "#!/bin/sh\n", ".git/info/exclude": ".env\nnode_modules\n" });
  writeFiles(dir, { ".env": "KEY=1", "node_modules/m/index.js": "m" });
  symlinkSync("a.txt", path.join(dir, "link"));
  return dir;
}

test("a session moves over a link that is cut halfway, with git exact, and returns with only what changed", async () => {
  const { hub, relay } = pair;
  const dir = busyRepository("app");
  writeFiles(dir, { "big.bin": randomBytes(48 * 1024 * 1024) });
  const agent = await TestAgent.start(hub, { dir, mode: "plan", name: "trip" });
  const picture = { name: "shot.png", data: randomBytes(5_000_000).toString("base64") };
  await agent.ask("The password is swordfish.", { attachments: [picture] });
  const before = gitState(dir);

  const unasked = await hub.computer.try("session", "move", "trip", "--to", "server");
  expect(unasked.stderr).toContain("add --yes");
  expect(unasked.stdout).toMatch(/\.env +may be a secret\n +run\.log +ignored by git\n +node_modules\/ +build output/);
  expect(unasked.stdout).toContain("Git hooks stay behind: pre-commit.");
  expect(readdirSync(server.path("work"))).toEqual([]);

  relay.delayMs = 60;
  const { bytes } = await hub.api.move.preview({ session: "trip", to: "server" });
  const moving = hub.computer.json("session", "move", "trip", "--to", "server", "--yes");
  const cutAt = await pair.when(agent.id, ({ sent }) => sent > bytes / 4);
  relay.cut();
  relay.delayMs = 0;
  expect(cutAt.step).toBe("copying");
  const moved = await moving;
  expect(moved.sent).toBeLessThan(bytes + cutAt.sent);

  const there = server.path("work", "app");
  expect(await agent.get()).toMatchObject({ machine: "server", dir: there, name: "trip", generation: 1 });
  expect(gitState(there)).toEqual(before);
  expect(gitState(dir)).toEqual(before);
  expect(readFileSync(`${there}/big.bin`).equals(readFileSync(`${dir}/big.bin`))).toBe(true);
  for (const left of [".env", "node_modules", "run.log", ".git/hooks"])
    expect(existsSync(`${there}/${left}`)).toBe(false);
  expect(read(there, ".git/config")).not.toContain("fsmonitor");
  expect(pair.holders(agent.id)).toEqual(["server"]);
  await until(async () => (await laptop.status()).sessions?.length !== 1);

  const [first] = (await agent.events()).filter((event) => event.type === "prompt");
  expect(await hub.api.agent.attachment({ id: agent.id, file: first.attachments[0].file })).toBe(picture.data);
  expect(await agent.ask("What was it?")).toMatch(/<transcript>.*swordfish.*What was it\?$/s);
  expect(await agent.ask("recall")).toMatch(/^plan small/);

  git(there, "rm", "-rq", "old");
  git(there, "commit", "-qm", "Work on the server");
  git(there, "branch", "-qD", "side");
  git(there, "remote", "add", "fork", "git@example.com:me/app.git");
  appendFileSync(`${there}/big.bin`, "more");
  git(dir, "status");
  const back = await pair.move(agent.id, "laptop");
  expect(back).toMatchObject({ step: "done", dir, generation: 2 });
  expect(back.sent).toBeLessThan(20_000);
  expect(gitState(dir)).toEqual(gitState(there));
  expect(readFileSync(`${dir}/big.bin`).equals(readFileSync(`${there}/big.bin`))).toBe(true);
  expect(readdirSync(dir).sort()).toEqual([...readdirSync(there), ".env", "node_modules", "run.log"].sort());
  expect(read(dir, ".git/config")).toContain("fsmonitor");
  expect(existsSync(`${dir}/.git/hooks/pre-commit`)).toBe(true);
  expect(await agent.ask("And now?")).toMatch(/swordfish.*What was it.*And now\?$/s);
  expect(pair.holders(agent.id)).toEqual(["laptop"]);
});

test("a viewer follows a terminal to its new machine, and edits made in the old folder are never overwritten", async () => {
  const { id, dir } = await shellIn("plain", { "a.txt": "a", "same.txt": "s".repeat(50_000), ".env": "KEY=1" });
  const viewer = await watchShell(world, pair.hub, id);
  expect(await pair.move(id, "server", { dir: "deep/er", include: [".env"] })).toMatchObject({ step: "done" });
  const there = server.path("work/deep/er");
  expect(snapshot(there)).toEqual(snapshot(dir));
  await untilState(pair.hub, id, "idle");
  await pair.hub.api.session.send({ id, text: "pwd" });
  await viewer.sees("deep/er");

  writeFiles(dir, { "a.txt": "edited at home" });
  await expect(pair.move(id, "laptop", { dir })).rejects.toThrow("has changed since the session left it");
  const back = await pair.move(id, "laptop");
  expect(back).toMatchObject({ step: "done", dir: laptop.path("work/deep/er"), sent: 1 });
  expect(read(dir, "a.txt")).toBe("edited at home");
  expect(snapshot(back.dir)).toEqual({ "a.txt": "a", "same.txt": "s".repeat(50_000) });
});

test("the destination is checked first, and both ceilings have the last word", async () => {
  const { api } = pair.hub;
  const { id, dir } = await shellIn("checked");
  const preview = (more: object = {}) => api.move.preview({ session: id, to: "server", ...more });
  server.folder("work/checked", { "theirs.txt": "t" });
  symlinkSync(server.folder("private"), server.path("work/way-out"));
  expect((await preview()).dir).toBe(server.path("work/checked-2"));
  await expect(preview({ to: "laptop" })).rejects.toThrow("on laptop already");
  await expect(preview({ dir: "checked" })).rejects.toThrow("is not an empty folder");
  for (const outside of ["~/elsewhere", "../elsewhere", "way-out/app"])
    await expect(preview({ dir: outside })).rejects.toThrow(/^server: Refused: .* is outside the folders/);
  await expect(preview({ dir: "checked/.git/hooks" })).rejects.toThrow("is inside .git");
  await expect(preview({ dir: "~/.towline/x" })).rejects.toThrow("Towline's own state");

  const secret = laptop.folder("secret");
  git(secret, "init", "-q");
  writeFiles(dir, { ".git": `gitdir: ${secret}/.git\n` });
  await expect(preview()).rejects.toThrow(/^laptop: Refused: .*secret\/\.git is outside the folders/);
  rmSync(`${dir}/.git`);

  await laptop.run("kinds", "add", "only-here", "--", "cat");
  const other = await api.session.start({ machine: "laptop", kind: "only-here", dir });
  await expect(preview({ session: other.id })).rejects.toThrow('server: This machine has no kind called "only-here"');
  expect((await api.session.get({ id })).machine).toBe("laptop");
});

test("a move waits for the turn to end, and one that is called off leaves the session running and no files", async () => {
  const { api } = pair.hub;
  const agent = await TestAgent.start(pair.hub, { dir: laptop.folder("work/busy", { "a.txt": "a" }) });
  await agent.send("hang");
  const { pid } = await agent.phase("working");
  await api.move.start({ session: agent.id, to: "server" });
  await pair.reaches(agent.id, "waiting");
  await expect(api.move.start({ session: agent.id, to: "server" })).rejects.toThrow("is on its way to server");
  expect(await pair.hub.computer.run("session", "move", agent.id, "--cancel")).toContain("stays on laptop");
  expect(existsSync(server.path("work/busy"))).toBe(false);
  expect(await agent.get()).toMatchObject({ machine: "laptop", pid });

  await api.move.start({ session: agent.id, to: "server" });
  await pair.reaches(agent.id, "waiting");
  writeFiles(laptop.path("work/busy"), { "late.txt": "written in the last turn" });
  rmSync(laptop.path("work/busy/a.txt"));
  await api.agent.cancel({ id: agent.id });
  expect((await pair.ended(agent.id)).step).toBe("done");
  expect(snapshot(server.path("work/busy"))).toEqual({ "late.txt": "written in the last turn" });
});

test("a session whose agent does not start at the destination goes on at the source", async () => {
  await Promise.all([addFixtureKind(laptop, "fragile"), addFixtureKind(server, "fragile", "--fail-start")]);
  const agent = await TestAgent.start(pair.hub, { kind: "fragile", dir: laptop.folder("work/fragile", { a: "a" }) });
  await agent.ask("one");
  const move = await pair.move(agent.id, "server");
  expect(move).toMatchObject({ step: "failed", problem: expect.stringContaining("exited with code 1") });
  await agent.phase("ready");
  expect(await agent.ask("recall")).toBe("default small: one");
  expect(pair.holders(agent.id)).toEqual(["laptop"]);
});

test("a worktree session of a project arrives with its branch, its edits and its notes", async () => {
  const { api } = pair.hub;
  const checkout = laptop.folder("work/trunk");
  git(checkout, "init", "-q");
  commit(checkout, { "a.txt": "a", "same.txt": randomBytes(100_000).toString("hex") });
  await api.project.create({ name: "tow" });
  const { id, dir } = await api.session.start({
    machine: "laptop",
    kind: "shell",
    dir: checkout,
    worktree: true,
    project: "tow",
  });
  writeFiles(dir, { "a.txt": "edited" });
  const moved = await pair.move(id, "server");
  expect(moved).toMatchObject({ step: "done", dir: expect.stringContaining(server.path("work/trunk-")) });
  expect(gitState(moved.dir)).toEqual(gitState(dir));
  expect(await api.session.get({ id })).toMatchObject({ project: { name: "tow" } });
  expect(readdirSync(server.path("towline/context"))).toHaveLength(1);

  const back = await pair.move(id, "laptop");
  expect(gitState(back.dir)).toEqual(gitState(dir));
  expect(back.sent).toBeLessThan(10_000);
});
