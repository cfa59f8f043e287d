// Both ends of a move in one process, over a real socket.
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import type { AddressInfo } from "node:net";
import path from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { realPath } from "../../../../platform/paths.ts";
import { moveNotes } from "../../../../state/moves.ts";
import { Arrival } from "../../../../workers/sessions/move/arrival.ts";
import { Departure } from "../../../../workers/sessions/move/departure.ts";
import { OldCopy } from "../../../../workers/sessions/move/old-copy.ts";
import { survey } from "../../../../workers/sessions/move/survey.ts";
import { Unpacker } from "../../../../workers/sessions/move/unpack.ts";
import { snapshot, writeFiles } from "../../../harness/folders.ts";
import { commit, git } from "../../../harness/git.ts";
import { sharedWorld } from "../../../harness/index.ts";
import { gitState } from "../../../harness/moves.ts";

const world = sharedWorld();
const computer = world.computer();
const MOVE = "1".repeat(16);
const permit = (file: string) => realPath(file);
let server: WebSocketServer;
let serial = 0;

beforeAll(async () => {
  vi.stubEnv("HOME", computer.home);
  vi.stubEnv("TOWLINE_HOME", computer.state());
  server = new WebSocketServer({ port: 0, host: "127.0.0.1" });
  world.defer(() => server.close());
  await once(server, "listening");
});

const fresh = () => computer.folder(`folder-${++serial}`);

/** Each folder stands for a machine, so its name serves as the link. */
const recordOf = (dir: string) => ({
  ...{ id: "a".repeat(16), link: path.basename(dir), kind: "shell", dir, created: 1, startedBy: "test" },
  ...{ conversation: "3f1d6c1e-8f0b-4c53-9d0e-6a1b2c3d4e5f", cols: 80, rows: 24, moving: MOVE },
});

async function move(from: string, folder = fresh(), include: string[] = []) {
  const [record, link] = [recordOf(from), path.basename(folder)];
  const departure = new Departure(MOVE, include, { admit: () => record, permit });
  server.once("connection", (socket) => departure.serve(socket, false));
  const socket = new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`);
  await once(socket, "open");
  const old = await OldCopy.find(link, record.id, permit);
  const arrival = new Arrival(link, record.id, { move: MOVE, folder, returns: Boolean(old), made: false }, permit, old);
  await arrival.receive(socket, true, new AbortController().signal);
  const { manifest, removals } = moveNotes(link, record.id).require().arrival.sealed;
  const unpacker = await Unpacker.open(folder, manifest, permit);
  await unpacker.remove(removals);
  await unpacker.unpack(record.id);
  return folder;
}

function repository(files: Record<string, string> = { "a.txt": "a\n" }): string {
  const dir = fresh();
  git(dir, "init", "-q");
  commit(dir, files);
  return dir;
}

const staying = async (dir: string, include: string[] = []) =>
  Object.fromEntries((await survey(recordOf(dir), include, permit)).staying.map(({ path, reason }) => [path, reason]));

test("a tracked file always travels, and each untracked one that stays has a reason and a pattern", async () => {
  const dir = repository({ ".env": "t", "dist/a.js": "t", "logs/kept.log": "t", "credentials.ts": "t" });
  symlinkSync("/etc/hostname", `${dir}/tracked-link`);
  git(dir, "add", "tracked-link");
  writeFiles(dir, {
    ".gitignore": "*.log\ncache/\n",
    "dist/b.js": "",
    "logs/[1] .log": "",
    "cache/a": "",
    "cache/b": "",
  });
  writeFiles(dir, { ".env.local": "", ".env.example": "", "keys/id_rsa": "", "keys/id_rsa.pub": "", target: "" });
  symlinkSync("../outside", `${dir}/out`);
  symlinkSync(`${dir}/dist/a.js`, `${dir}/keys/absolute`);
  expect(await staying(dir)).toEqual({
    ".env.local": "may be a secret",
    "keys/id_rsa": "may be a secret",
    out: "a link that leads out of the folder",
    "cache/": "ignored by git",
    "logs/[1] .log": "ignored by git",
  });
  const patterns = (await survey(recordOf(dir), [], permit)).staying.map(({ pattern }) => pattern);
  expect(await staying(dir, patterns)).toEqual({});

  const there = snapshot(await move(dir, fresh(), ["./cache/a"]));
  expect(there).toMatchObject({
    ".env": "t",
    "dist/a.js": "t",
    "logs/kept.log": "t",
    "credentials.ts": "t",
    "cache/a": "",
  });
  expect(there).toMatchObject({
    "tracked-link": "-> /etc/hostname",
    "keys/absolute": "-> ../dist/a.js",
    "dist/b.js": "",
    target: "",
  });
  for (const left of [".env.local", "keys/id_rsa", "out", "cache/b"]) expect(there).not.toHaveProperty([left]);
});

test("a linked worktree in the middle of a merge arrives as a repository of its own", async () => {
  const main = repository();
  const dir = computer.path(`worktree-${++serial}`);
  git(main, "worktree", "add", "-qb", "feature", dir);
  commit(main, { "a.txt": "main\n" });
  git(main, "pack-refs", "--all");
  writeFiles(main, { "staged-in-main.txt": "" });
  git(main, "add", ".");
  commit(dir, { "a.txt": "feature\n" });
  expect(() => git(dir, "merge", "main")).toThrow();
  const there = await move(dir);
  const before = gitState(dir);
  rmSync(main, { recursive: true });
  expect(gitState(there)).toEqual(before);
  git(there, "merge", "--abort");
  expect(readFileSync(`${there}/a.txt`, "utf8")).toBe("feature\n");
});

test("a submodule travels with its own edits, and returns to where its data was", async () => {
  const dir = repository();
  git(dir, "-c", "protocol.file.allow=always", "submodule", "-q", "add", repository(), "lib");
  writeFiles(dir, { "lib/a.txt": "edited\n" });
  const there = await move(dir);
  for (const part of ["", "/lib"]) expect(gitState(there + part)).toEqual(gitState(dir + part));
  commit(`${there}/lib`, { "b.txt": "b\n" });
  await move(there, dir);
  for (const part of ["", "/lib"]) expect(gitState(dir + part)).toEqual(gitState(there + part));
  expect(statSync(`${dir}/lib/.git`).isFile()).toBe(true);
});

test("a session in a subfolder takes its repository along, unless git tracks nothing there", async () => {
  const dir = repository({ "packages/one/a.txt": "a" });
  writeFiles(dir, { "scratch/b.txt": "b" });
  const found = (folder: string) => survey(recordOf(`${dir}/${folder}`), [], permit);
  expect(await found("packages/one")).toMatchObject({ folder: dir, passport: { within: "packages/one" } });
  expect(await found("scratch")).toMatchObject({ folder: `${dir}/scratch`, files: 1 });
});

test("no config that runs a command travels, nor a password, and other values arrive as they were", async () => {
  const dir = repository();
  const left = {
    "core.fsmonitor": "touch ran",
    "core.sshcommand": "touch ran",
    "alias.st": "!touch ran",
    "filter.x.clean": "touch ran",
    "include.path": "more",
    "remote.helper.url": "ext::touch ran",
    "remote.origin.uploadpack": "touch ran",
    "submodule.lib.update": "!touch ran",
  };
  const kept = {
    "user.name": 'Zoë "#1" \\ ;',
    'branch.a.b"c.description': "two\n[core]\n\tpager = x ",
    "remote.v6.url": "ssh://[::1]/x",
  };
  for (const [key, value] of Object.entries({ ...left, ...kept })) git(dir, "config", key, value);
  git(dir, "remote", "add", "origin2", "https://me:hunter2@example.com/app.git");
  const there = await move(dir);
  const listed = git(there, "config", "--local", "--list", "-z").split("\0");
  const settings = Object.fromEntries(listed.map((item) => item.split(/\n(.*)/s)));
  expect(settings).toMatchObject({ ...kept, "remote.origin2.url": "https://example.com/app.git" });
  for (const key of [...Object.keys(left), "core.pager"]) expect(settings).not.toHaveProperty([key]);
  expect(existsSync(`${dir}/ran`)).toBe(false);
  const bystander = `${computer.folder("bystander", { file: "mine" })}/file`;
  symlinkSync(bystander, `${dir}/.git/config.towline.lock`);
  await move(there, dir);
  expect(readFileSync(bystander, "utf8")).toBe("mine");
  expect(git(dir, "remote", "get-url", "origin2")).toContain("hunter2");
});

test("a repository that borrows objects is refused with the remedy", async () => {
  const dir = fresh();
  git(dir, "clone", "-q", "--shared", repository(), ".");
  await expect(staying(dir)).rejects.toThrow("repack -a -d");
});

test("a private file stays private, and a program stays one", async () => {
  const dir = computer.folder("modes", { "run.sh": "", notes: "n" });
  chmodSync(`${dir}/run.sh`, 0o755);
  chmodSync(`${dir}/notes`, 0o600);
  const there = await move(dir);
  expect(statSync(`${there}/run.sh`).mode & 0o100).toBe(0o100);
  expect(statSync(`${there}/notes`).mode & 0o777).toBe(0o600);
});

test("what was taken along once and stays behind on the way back is not deleted at home", async () => {
  const dir = computer.folder("included", { ".env": "KEY=1", "a.txt": "a" });
  const there = await move(dir, fresh(), [".env"]);
  renameSync(`${there}/a.txt`, `${there}/b.txt`);
  expect(snapshot(await move(there, dir))).toEqual({ ".env": "KEY=1", "b.txt": "a" });
});

test("any tree returns as any other", async () => {
  const name = fc.constantFrom("a", "b", "ü");
  const item = fc.tuple(fc.array(name, { minLength: 1, maxLength: 3 }), fc.constantFrom("one", "two", "/", "link"));
  function plant(root: string, items: [string[], string][]): void {
    rmSync(root, { recursive: true });
    mkdirSync(root);
    for (const [names, what] of items) {
      const file = path.join(root, ...names);
      if (names.some((_, at) => snapshot(root)[names.slice(0, at + 1).join("/")]) || existsSync(file)) continue;
      mkdirSync(what === "/" ? file : path.dirname(file), { recursive: true });
      if (what === "link") symlinkSync("b", file);
      else if (what !== "/") writeFiles(root, { [names.join("/")]: what });
    }
  }
  await fc.assert(
    fc.asyncProperty(fc.array(item), fc.array(item), async (first, second) => {
      const home = fresh();
      plant(home, first);
      const there = await move(home);
      expect(snapshot(there)).toEqual(snapshot(home));
      plant(there, second);
      expect(snapshot(await move(there, home))).toEqual(snapshot(there));
    }),
    { seed: 8, numRuns: 25 },
  );
});
