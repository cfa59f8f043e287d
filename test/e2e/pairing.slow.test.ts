import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { commit, git } from "../harness/git.ts";
import { type Computer, findProgram, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let pairing: Awaited<ReturnType<typeof pair>>;

beforeAll(async () => {
  hub = await world.hub();
  hub.computer.folder("workspace", { "readme.md": "hello", ".env": "secret", "dist/app.js": "built" });
  laptop = world.computer();
  await hub.link(laptop, { name: "my-laptop" });
  pairing = await pair(hub, laptop);
});

const here = (file = "") => path.join(pairing.dir, file);
const there = (file = "") => path.join(hub.workspace, file);
const read = (file: string) => readFileSync(file, "utf8");
const flush = () => pairing.sync("flush");
const fromHub = async (command: Parameters<TestHub["api"]["sync"]["run"]>[0]["command"]) =>
  hub.api.sync.run({ id: (await hub.api.sync.list())[0].id, command });

async function failure(...args: string[]): Promise<string> {
  const { code, stderr } = await laptop.try("sync", ...args);
  expect(code).toBe(1);
  return stderr;
}

test("setup returns with the files in place, and both ends report the pairing", async () => {
  expect([read(here("readme.md")), existsSync(here(".env")), existsSync(here("dist"))]).toEqual([
    "hello",
    false,
    false,
  ]);
  expect((await laptop.status()).sync).toMatchObject({
    os: process.platform,
    agent: { running: true },
    watcher: { running: true },
    pairings: [{ mode: "sync", localDir: here(), mirroring: "on", mutagenStatus: "watching", conflicts: 0 }],
  });
  await until(async () => (await hub.api.sync.list())[0].report?.files?.state === "watching");
  expect(await hub.computer.run("hub", "pairings")).toMatch(/my-laptop +online +\S+mirror +in sync, 1 file/);
});

test("a folder that overlaps another pairing's, Towline's state or the workspace is refused, and the code stays good", async () => {
  const { code } = await hub.api.sync.pair({ mode: "sync" });
  symlinkSync(here(), laptop.path("alias"));
  const setup = (url: string, dir: string) => failure("setup", "--url", url, "--pair", code, "--dir", dir);
  const otherUrl = hub.url.replace("127.0.0.1", "localhost");
  const refusals = await Promise.all([
    setup(otherUrl, laptop.path("alias", "inner")),
    setup(hub.url, "~"),
    setup(hub.url, here("readme.md")),
    setup(hub.url, there("inner")),
  ]);
  expect(refusals).toEqual(
    [`syncs with ${pairing.sandboxId}`, "Towline's own", "it is a file", "the hub's own workspace"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  const second = await world.computer().try("sync", "setup", "--url", hub.url, "--pair", code, "--no-autostart");
  expect(second.stderr).toContain("my-laptop already syncs this workspace's files. Add --takeover");
});

test("a pause outlasts a restart and the hub's resume; the conflict that it let grow is shown and resolved", async () => {
  await pairing.sync("pause");
  writeFileSync(here("readme.md"), "hello\nfrom here\n");
  writeFileSync(there("readme.md"), "hello\nfrom there\n");
  await laptop.run("restart", "sync");
  await until(async () => (await pairing.status()).connection?.state === "open");
  await expect(fromHub({ verb: "resume" })).rejects.toThrow("towline sync resume");
  expect(await failure("flush")).toMatch(/paused/i);

  await pairing.sync("resume");
  expect(await failure("flush")).toContain("readme.md");
  expect((await pairing.status()).conflictedPaths).toEqual([
    { path: "readme.md", local: "modified", sandbox: "modified", nature: "both-edited" },
  ]);
  expect(await pairing.sync("resolve", "readme.md")).toContain("-from here\n+from there");
  expect(read(here("readme.md"))).toContain("from here");
  await pairing.sync("resolve", here("readme.md"), "--keep", "remote");
  expect(read(here("readme.md"))).toContain("from there");
  expect(await laptop.json("sync", "history", "readme.md")).toMatchObject([{ side: "local", reason: "conflict" }]);
  await pairing.sync("restore", "readme.md");
  await until(() => read(there("readme.md")).includes("from here"));
});

test("build output keeps a deleted folder while autoheal is off, until clean", async () => {
  hub.computer.folder("workspace", { "pkg/index.ts": "source" });
  await flush();
  laptop.folder("mirror", { "pkg/node_modules/dep/index.js": "built" });
  await pairing.sync("autoheal", "off");
  rmSync(there("pkg"), { recursive: true });
  await until(async () => (await laptop.run("status")).includes("towline sync clean"));
  await expect(fromHub({ verb: "clean" })).rejects.toThrow("switched off on the computer");
  expect(await pairing.sync("clean")).toContain("1 deleted folder");
  await until(() => !existsSync(here("pkg")));
});

test("only the computer can confirm the loss of its files, and status gives both ways out", async () => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`many/${index}.txt`, String(index)]));
  hub.computer.folder("workspace", files);
  await flush();
  const lose = async () => {
    rmSync(there("many"), { recursive: true });
    await until(async () => (await hub.api.sync.list())[0].report.files.holds.length > 0);
  };
  await lose();
  expect(await laptop.run("status")).toMatch(/towline sync confirm .*towline sync refill/);
  await expect(fromHub({ verb: "confirm" })).rejects.toThrow("Only the side that would lose files");
  await fromHub({ verb: "refill" });
  await flush();
  expect(read(there("many/7.txt"))).toBe("7");

  await lose();
  await pairing.sync("confirm");
  await until(() => !existsSync(here("many")));
});

test("an ignored folder syncs once the computer includes it", async () => {
  await pairing.sync("include", "dist");
  await flush();
  expect([read(here("dist/app.js")), existsSync(here(".env"))]).toEqual(["built", false]);
});

describe.skipIf(!findProgram("git"))("commits (needs git)", () => {
  const arrives = (folder: string, made: string) =>
    until(() => git(here(folder), "rev-parse", "HEAD") === made, `${made} to reach ${folder}`);

  test("reach nested repositories and worktrees by git alone, with no phantom change and through gc", async () => {
    const [repository, worktree] = ["apps/web", "apps/web-topic"];
    mkdirSync(there(repository), { recursive: true });
    git(there(repository), "init");
    writeFileSync(there(`${repository}/run.sh`), "", { mode: 0o755 });
    await arrives(repository, commit(there(repository), { "run.sh": "#!/bin/sh\n" }));
    git(there(repository), "gc", "-q", "--prune=now");
    git(here(repository), "gc", "-q", "--prune=now");
    await arrives(repository, commit(there(repository), { "b.txt": "b" }, "--amend"));

    git(there(repository), "worktree", "add", "-b", "topic/one", there(worktree));
    await arrives(worktree, commit(there(worktree), { "c.txt": "c" }));
    await arrives(worktree, commit(there(worktree), { "c.txt": "d" }));
    await flush();
    for (const folder of [repository, worktree]) {
      expect(git(here(folder), "status", "--porcelain")).toBe("");
      expect(git(here(folder), "rev-parse", "--git-dir")).toBe(".git");
      for (const side of [here, there]) git(side(folder), "fsck", "--strict");
    }
  });

  test("survive a repository that is cloned afresh without them", async () => {
    const origin = hub.computer.folder("origin");
    git(origin, "init");
    commit(origin, { "a.txt": "pushed" });
    git(there(), "clone", origin, "cloned");
    const unpushed = commit(there("cloned"), { "a.txt": "unpushed" });
    await arrives("cloned", unpushed);
    rmSync(there("cloned"), { recursive: true });
    git(there(), "clone", origin, "cloned");
    await until(async () => /git cloned: NOT following main .*has commits here/.test(await laptop.run("status")));
    expect(git(here("cloned"), "rev-parse", "HEAD")).toBe(unpushed);
  });

  test("wait behind a local commit, which status explains", async () => {
    const mine = commit(here("apps/web"), { "mine.txt": "mine" });
    commit(there("apps/web"), { "b.txt": "theirs" });
    await until(async () => /git apps\/web: NOT following main .*has commits here/.test(await laptop.run("status")));
    expect(git(here("apps/web"), "rev-parse", "HEAD")).toBe(mine);
  });
});

test("two setups at once, and a killed worker, leave one pairing that works", async () => {
  await Promise.allSettled([pair(hub, laptop), pair(hub, laptop)]);
  process.kill(laptop.pid("sync"), "SIGKILL");
  writeFileSync(there("after.txt"), "after");
  await until(() => existsSync(here("after.txt")));
  expect(await hub.api.sync.list()).toHaveLength(1);
  expect((await laptop.status()).sync.pairings).toHaveLength(1);
  expect(laptop.processes().filter(({ command }) => command.includes("workers/sync/main"))).toHaveLength(1);
});

test("the hub can unpair; the trash still restores, and pairing again deletes nothing", async () => {
  await flush();
  await fromHub({ verb: "unpair" });
  await until(async () => (await laptop.status()).workers.sync.state === "stopped");
  expect([await hub.api.sync.list(), await hub.isOnline("my-laptop")]).toEqual([[], true]);
  await laptop.run("run", "--stop");
  await laptop.run("sync", "restore", here("many"), "--since", "10m");
  expect(read(here("many/7.txt"))).toBe("7");

  rmSync(here("after.txt"));
  await pair(hub, laptop);
  await flush();
  expect([read(here("after.txt")), read(there("after.txt"))]).toEqual(["after", "after"]);
});
