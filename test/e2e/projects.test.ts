import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addFixtureKind, TestAgent } from "../harness/agents.ts";
import type { Computer } from "../harness/computer.ts";
import { commit, git } from "../harness/git.ts";
import type { TestHub } from "../harness/hub.ts";
import { linkForSessions, watchShell } from "../harness/sessions.ts";
import { until } from "../harness/wait.ts";
import { World } from "../harness/world.ts";

const world = new World();
let hub: TestHub;
let laptop: Computer;
let server: Computer;
let root: string;
let serverRoot: string;

const read = (...parts: string[]) => (existsSync(path.join(...parts)) ? readFileSync(path.join(...parts), "utf8") : "");
const start = (wanted: object) => hub.api.session.start({ machine: "laptop", kind: "shell", ...wanted });

function repository(name: string, parent = root): string {
  const folder = path.join(parent, name);
  mkdirSync(folder);
  git(folder, "init");
  git(folder, "config", "user.name", "Test");
  git(folder, "config", "user.email", "test@example.com");
  commit(folder, { "app/main.ts": "one\n" });
  return folder;
}

function contextOn(computer: Computer, name: string): string {
  const parent = path.join(computer.home, "towline", "context");
  return path.join(parent, readdirSync(parent).find((folder) => folder.startsWith(name)) ?? "missing");
}

beforeAll(async () => {
  hub = await world.hub();
  [laptop, server] = [world.computer(), world.computer()];
  [root, serverRoot] = await Promise.all([
    linkForSessions(hub, laptop, { allow: "sessions,read,write" }),
    linkForSessions(hub, server, { name: "server" }),
  ]);
});
afterAll(() => world.dispose());

test("a session works in a worktree of its own, and no removal loses its work", async () => {
  const repo = repository("shop");
  const args = ["--machine", "laptop", "--kind", "shell", "--dir", "shop/app", "--name", "Fix cart", "--worktree"];
  const { id, dir, worktree } = await hub.computer.json("session", "start", ...args);
  expect(worktree.branch).toMatch(/^towline\/fix-cart-/);
  expect(dir).toBe(path.join(laptop.home, "towline", "worktrees", "shop", worktree.name, "app"));
  (await watchShell(world, hub, id)).type("echo two >> main.ts; echo new > added.ts\r");
  await until(() => read(dir, "added.ts"));
  expect(git(repo, "status", "--porcelain")).toBe("");
  expect(await hub.api.git.status({ id })).toMatchObject({ branch: worktree.branch, against: "main", total: 2 });
  expect(await hub.computer.run("session", "diff", id)).toMatch(/\+new[\s\S]+\+two/);
  await hub.api.git.stage({ id, paths: ["app/main.ts"] });
  await hub.api.git.commit({ id, message: "Add two" });

  const chosen = { machine: "laptop", name: worktree.name };
  await expect(hub.api.worktree.remove(chosen)).rejects.toThrow("a session runs in it");
  await hub.api.session.stop({ id });
  expect((await hub.api.session.remove({ id })).worktree?.message).toContain("uncommitted changes (app/added.ts)");
  expect(await hub.api.worktree.list()).toMatchObject([chosen]);
  const again = await start({ dir });
  expect(await hub.api.git.status(again)).toMatchObject({ ahead: 1, total: 1 });
  await hub.api.session.stop(again);
  rmSync(path.join(dir, "added.ts"));
  expect(await hub.computer.run("worktree", "remove", worktree.name)).toContain("1 unmerged commit");
  expect([existsSync(dir), git(repo, "show", `${worktree.branch}:app/main.ts`)]).toEqual([false, "one\ntwo"]);
});

test("a worktree needs all of its repository within the roots, and a failed start leaves none", async () => {
  const outside = repository("private", laptop.home);
  git(outside, "worktree", "add", path.join(root, "linked"));
  for (const dir of [outside, "linked"]) await expect(start({ dir, worktree: true })).rejects.toThrow("is outside");
  await expect(start({ worktree: true })).rejects.toThrow("not in a git repository");
  const repo = repository("tidy");
  await expect(start({ dir: repo, worktree: true, mode: "plan" })).rejects.toThrow("needs an ACP kind");
  await expect(start({ dir: repo, branch: "topic" })).rejects.toThrow("--worktree");
  expect([git(repo, "branch"), await hub.api.worktree.list()]).toEqual(["* main", []]);
});

test("files stay within the session's folder and the ceiling, and each call is audited", async () => {
  const dir = repository("files");
  symlinkSync(root, path.join(dir, "out"));
  const { id } = await start({ dir });
  const { version } = await hub.api.file.write({ id, path: "docs/é.md", content: "classified" });
  expect(await hub.api.file.read({ id, path: "docs/é.md" })).toEqual({ content: "classified", version });
  writeFileSync(path.join(dir, "docs/é.md"), "the agent's");
  await expect(hub.api.file.write({ id, path: "docs/é.md", content: "x", version })).rejects.toThrow("has changed");
  expect((await hub.api.file.list({ id })).entries.map(({ name }) => name)).toEqual(["app", "docs", "out"]);
  for (const file of ["../x", "out/x", ".git/config"])
    await expect(hub.api.file.write({ id, path: file, content: "" })).rejects.toThrow("Refused");
  const audit = read(laptop.state("audit.jsonl"));
  expect(audit).toMatch(/"file.write".*out\/x.*"ok":false/);
  expect(audit).not.toContain("classified");

  const { token } = await hub.api.token.create({ name: "watcher", kind: "viewer" });
  await expect(hub.apiAs(token).git.diff({ id })).rejects.toMatchObject({ code: "FORBIDDEN" });
  expect(await hub.apiAs(token).git.status({ id })).toMatchObject({ branch: "main" });

  const limited = await start({ machine: "server", dir: repository("files", serverRoot) });
  expect(await hub.api.git.status(limited)).toMatchObject({ branch: "main" });
  await expect(hub.api.file.list(limited)).rejects.toThrow("towline device allow read");
  await expect(hub.api.git.diff(limited)).rejects.toThrow("towline device allow read");
  await expect(hub.api.git.stage(limited)).rejects.toThrow("towline device allow write");
});

test("notes stay in step on two machines, and both sides of a clash are kept", async () => {
  const project = "Atlas";
  await hub.computer.run("project", "create", project);
  await hub.computer.run("note", "write", project, "plan.md", "first");
  const [{ id }] = await Promise.all([start({ project }), start({ machine: "server", project: "atlas" })]);
  const [here, there] = [contextOn(laptop, "atlas"), contextOn(server, "atlas")];
  expect([read(here, "plan.md"), read(there, "plan.md")]).toEqual(["first\n", "first\n"]);
  await hub.api.note.write({ project, path: "more.md", content: "second" });
  await until(() => read(here, "more.md") && read(there, "more.md"));
  rmSync(there, { recursive: true });
  await until(() => read(there, "more.md") && read(there, "plan.md"), "a deleted folder to be filled again");
  await Promise.all(["plan.md", "more.md"].map((note) => hub.api.note.delete({ project, path: note })));
  await until(() => readdirSync(here).length + readdirSync(there).length === 0, "every note to go");

  await hub.api.session.send({ id, text: 'echo found > "$TOWLINE_CONTEXT/log.md"' });
  await until(() => read(there, "log.md") === "found\n");

  const { folder } = await hub.api.project.get({ id: project });
  rmSync(folder, { recursive: true });
  await until(() => read(folder, "log.md") === "found\n", "the hub's folder to be filled again");
  await hub.stop();
  writeFileSync(path.join(here, "log.md"), "laptop's");
  writeFileSync(path.join(folder, "log.md"), "hub's");
  await hub.start();
  const texts = (place: string) =>
    readdirSync(place)
      .map((note) => read(place, note))
      .sort()
      .join();
  await until(() => [here, there, folder].every((place) => texts(place) === "hub's,laptop's"));
  expect((await hub.api.note.read({ project, path: "log.md" })).content).toBe("hub's");
  const status = async () => (await laptop.try("status")).stdout;
  symlinkSync(laptop.path(), path.join(here, "astray"));
  await until(async () => /notes of Atlas are not in step.*astray/.test(await status()), "status to name the link");
  rmSync(path.join(here, "astray"));
  await until(async () => !(await status()).includes("astray"));
  for (const note of ["../x", ".env", ".git/config"])
    await expect(hub.api.note.write({ project, path: note, content: "" })).rejects.toThrow();
});

test("the seeding prompt opens ACP and terminal sessions, and no shell runs it", async () => {
  const { name: project } = await hub.api.project.create({ name: "Seeded", prompt: "touch ran\r\nRead the notes." });
  const claude = path.join(laptop.folder("bin"), "claude");
  writeFileSync(claude, '#!/bin/sh\n[ "$1" = --version ] && exit\nprintf "%s|" "$@" > arguments\n', { mode: 0o755 });
  await addFixtureKind(laptop);
  await laptop.run("kinds", "add", "claude", "--", claude);
  const recorder = 'console.log("ready"); process.stdin.pipe(fs.createWriteStream("typed"))';
  await laptop.run("kinds", "add", "recorder", "--", process.execPath, "-e", recorder);
  const seed = "touch ran\nRead the notes.\n\nThe notes of the project Seeded are in";

  const [shell, agent] = await Promise.all([
    start({ project }),
    TestAgent.start(hub, { project, prompt: "Then fix it." }),
    start({ project, kind: "claude" }),
    start({ project, kind: "recorder" }),
  ]);
  const { text } = await until(async () => (await agent.events()).find(({ type }) => type === "prompt"));
  expect([text.startsWith(seed), text.endsWith("\n\nThen fix it.")]).toEqual([true, true]);
  await until(() => read(root, "typed").startsWith(seed) && read(root, "arguments").includes(`|--|${seed}`));
  await hub.api.session.send({ id: shell.id, text: "echo done > last" });
  await until(() => read(root, "last"));
  expect(existsSync(path.join(root, "ran"))).toBe(false);

  await hub.api.project.archive({ id: project });
  await expect(start({ project })).rejects.toThrow("towline project restore");
  await expect(hub.api.project.create({ name: "SEEDED" })).rejects.toThrow("an archived project");
  expect((await hub.api.project.list()).map(({ name }) => name)).not.toContain(project);
});

test("a prompt or a note reads the same however its file was saved", async () => {
  const text = "Größe 語\r\nnext\r\n";
  const files = { marked: `\ufeff${text}`, wide: Buffer.from(`\ufeff${text}`, "utf16le"), binary: "a\0b" };
  const saved = hub.computer.folder("saved", files);
  const created = await hub.computer.json("project", "create", "Saved", "--prompt-file", path.join(saved, "wide"));
  expect(created.prompt).toBe("Größe 語\nnext");
  await hub.computer.run("note", "write", "saved", "a/b.md", "--file", path.join(saved, "marked"));
  expect(await hub.computer.run("note", "read", "saved", "a/b.md")).toBe(text);
  const refused = await hub.computer.try("note", "write", "saved", "a/b.md", "--file", path.join(saved, "binary"));
  expect(refused.stderr).toContain("is not text");
});
