import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { REPLICA_ROUTES } from "../../protocol/replica.ts";
import { SYNC_HEADER } from "../../protocol/wire.ts";
import { manyFiles, snapshot, writeFiles } from "../harness/folders.ts";
import { type Computer, testWorld, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";

async function paired(files: Record<string, string>, options: ConstructorParameters<typeof Computer>[0] = {}) {
  const world = testWorld();
  const [hub, laptop] = [await world.hub({ computer: world.computer(options) }), world.computer(options)];
  hub.computer.folder("workspace", files);
  const failedFlush = async () => (await laptop.try("sync", "flush")).stderr;
  return { hub, laptop, failedFlush, ...(await pair(hub, laptop)) };
}

test("a first sync that is killed halfway leaves the folder as it was, and then completes", async () => {
  const world = testWorld();
  const [hub, laptop] = [await world.hub(), world.computer()];
  const relay = Object.assign(await world.relay(hub.url), { delayMs: 150 });
  const files = manyFiles(5000);
  const { dir, status } = await pair(hub, laptop, {
    dir: laptop.folder("mirror", files),
    url: relay.url,
    args: ["--no-wait"],
  });
  await until(() => readdirSync(hub.workspace, { recursive: true }).length > 500, "part of the files to arrive");
  relay.blackHole(true);
  expect((await status()).files.progress).toMatchObject({ totalFiles: 5000 });
  await laptop.powerOff();
  relay.cut();
  relay.resume();
  relay.delayMs = 0;
  await laptop.run("run");
  await until(() => laptop.run("sync", "flush"));
  expect([snapshot(dir), snapshot(hub.workspace)]).toEqual([files, files]);
  expect(await laptop.json("sync", "history")).toEqual([]);
});

test("what cannot be read or written is a named problem, deletes nothing and stops nothing else", async () => {
  const files = { ...manyFiles(20), ".git/HEAD": "remote", secret: "1", "locked/a": "1" };
  const { hub, laptop, dir, sync, failedFlush } = await paired(files, { unprivileged: true });
  const closed = {
    [path.join(hub.workspace, "src")]: 0,
    [path.join(hub.workspace, "secret")]: 0,
    [path.join(dir, "locked")]: 0o555,
  };
  for (const [file, mode] of Object.entries(closed)) chmodSync(file, mode);
  hub.computer.folder("workspace", { "locked/a": "2", other: "syncs" });
  const lines = (await failedFlush()).match(/\S+ \(\w+\): Permission denied/g);
  expect(lines.map((line) => line.split(":")[0]).sort()).toEqual([
    "locked/a (local)",
    "secret (remote)",
    "src (remote)",
  ]);
  expect(snapshot(dir)).toEqual({ ...manyFiles(20), secret: "1", "locked/a": "1", other: "syncs" });
  expect(await laptop.json("sync", "history")).toEqual([]);
  for (const file of Object.keys(closed)) chmodSync(file, 0o755);
  await sync("flush");
  expect(snapshot(dir)).toEqual({ ...manyFiles(20), secret: "1", "locked/a": "2", other: "syncs" });
});

test.skipIf(spawnSync("unshare", ["-Urm", "true"]).status !== 0)(
  "a full disk (a tmpfs, by unshare) is a named problem, and the old file stays whole",
  async () => {
    const world = testWorld();
    const [computer, laptop] = [world.computer(), world.computer()];
    const script = 'mount -t tmpfs -o size=2m tmpfs workspace && exec "$@"';
    computer.start = (...args) =>
      computer.spawn("unshare", ["-Urm", "sh", "-c", script, "sh", process.execPath, computer.cli, ...args]);
    const hub = await world.hub({ computer });
    const workspace = `/proc/${hub.process.pid}/root${hub.workspace}`;
    const { dir, sync } = await pair(hub, laptop, {
      dir: laptop.folder("mirror", { file: "old", filler: "f".repeat(1_500_000) }),
    });
    writeFiles(dir, { file: "n".repeat(900_000), large: "l".repeat(5_000_000), small: "fits" });
    await until(async () => /file \(remote\): The disk is full/.test((await laptop.try("sync", "flush")).stderr));
    expect((await laptop.try("sync", "flush")).stderr).toMatch(/large \(remote\): The disk is (too )?full/);
    expect(snapshot(workspace)).toMatchObject({ file: "old", small: "fits" });
    for (const name of ["large", "filler"]) rmSync(path.join(dir, name));
    await until(() => sync("flush"));
    expect(readFileSync(path.join(workspace, "file")).length).toBe(900_000);
  },
);

test("out of watches it polls, and says how to raise the limit", async () => {
  const { hub, dir, status } = await paired(manyFiles(50), {
    env: { TOWLINE_SYNC_MAX_WATCHES: "1", TOWLINE_SYNC_TICK_MS: "100" },
  });
  writeFiles(hub.workspace, { "src/4/40.ts": "polled", "src/4/new/file": "new" });
  await expect.poll(() => snapshot(dir)).toMatchObject({ "src/4/40.ts": "polled", "src/4/new/file": "new" });
  await expect.poll(async () => (await status()).files.problems[0].message).toContain("max_user_watches");
});

test("only the hub confirms the workspace's loss, and either end restores from its trash", async () => {
  const { hub, laptop, dir, sync, failedFlush } = await paired({ ...manyFiles(20), kept: "1" });
  rmSync(path.join(dir, "src"), { recursive: true });
  expect(await failedFlush()).toContain("towline workspace confirm");
  expect(await hub.api.workspace.holds()).toMatchObject([{ side: "remote", files: 20 }]);
  expect((await laptop.try("sync", "confirm")).code).not.toBe(0);
  expect(await hub.computer.json("workspace", "confirm")).toEqual({ files: 20 });
  expect(snapshot(hub.workspace)).toEqual({ kept: "1" });
  expect(await hub.computer.run("workspace", "history", "./src/1/")).toMatch(
    /deleted .* src\/1\/19\.ts\n[\s\S]*10 of 10 entries.*30 days/,
  );
  await hub.computer.run("workspace", "restore", "src/0");
  expect(snapshot(hub.workspace)).toEqual({ ...manyFiles(10), kept: "1" });
  await sync("restore", path.join(dir, "src"));
  expect(snapshot(dir)).toEqual({ ...manyFiles(20), kept: "1" });
  expect((await hub.computer.try("workspace", "restore", "../x")).stderr).toContain("from the top of the workspace");
});

test("the workspace's state is backed up one way, without its secrets, and outlives the workspace's copy", async () => {
  const secrets = ["local/a", "secrets/b", "identity/control-tokens.json"].map((file) => [
    `.intentic/${file}`,
    "secret",
  ]);
  const state = { ".intentic/plans/a": "1", ".intentic/identity/name": "box" };
  const { hub, laptop, dir, sync, status } = await paired({ ...state, ...Object.fromEntries(secrets) });
  await sync("flush");
  expect(snapshot(dir)).toEqual(state);
  expect((await status()).files.backup).toBe("current");
  writeFiles(dir, { ".intentic/mine": "local", ".intentic/plans/a": "edited here" });
  await sync("flush");
  expect(existsSync(path.join(hub.workspace, ".intentic/mine"))).toBe(false);
  expect(await laptop.json("sync", "history")).toMatchObject([{ path: ".intentic/plans/a", side: "local" }]);
  await sync("include", ".intentic");
  await sync("flush");
  expect(Object.values(snapshot(dir))).not.toContain("secret");
  await sync("include", ".intentic", "--remove");
  await sync("flush");
  rmSync(path.join(hub.workspace, ".intentic"), { recursive: true });
  await sync("flush");
  expect(snapshot(dir)).toMatchObject(state);
});

test("a pairing for ports alone is refused the workspace's files", async () => {
  const world = testWorld();
  const [hub, laptop] = [await world.hub(), world.computer()];
  await pair(hub, laptop, { portsOnly: true });
  const [{ token }] = JSON.parse(readFileSync(laptop.state("sync.json"), "utf8")).pairings;
  for (const route of Object.values(REPLICA_ROUTES)) {
    const socket = new WebSocket(hub.url.replace("http", "ws") + route, { headers: { [SYNC_HEADER]: token } });
    expect(String(await new Promise((resolve) => socket.on("error", resolve).on("open", resolve)))).toContain("403");
  }
});
