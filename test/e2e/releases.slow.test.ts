import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { archiveName, PLATFORM, verifyManifest } from "../../link/feed.ts";
import { build } from "../../platform/build.ts";
import { publicKeyOf } from "../../scripts/release-keys.ts";
import { type Computer, findProgram, isRoot, repository, sharedWorld, type TestHub, until } from "../harness/index.ts";
import { mockServer } from "../harness/mock-server.ts";
import { committedBuild, installFrom, Publisher, QUICK_TRIALS, type TestRelease } from "../harness/releases.ts";

const world = sharedWorld();
const publisher = new Publisher(world);
const successor = new Publisher(world).key;
let hub: TestHub;
let first: TestRelease;
let second: TestRelease;

beforeAll(async () => {
  first = await publisher.build("1.0.0");
  second = await publisher.build("1.1.0", { keys: [publicKeyOf(successor)] });
  publisher.publish(first);
  const free = await mockServer(world, () => {});
  free.server.close();
  // The hub serves TLS on this spelling of the loopback address.
  const address = ["--listen", "127.1", "--port", String(free.port), "--public-url", `https://127.0.0.1:${free.port}`];
  hub = await publisher.hub(...address);
});

const setup = (computer: Computer) =>
  installFrom(hub, computer, "laptop", "--allow", "read", "--root", ".", "--no-autostart");

test("the feed serves releases and nothing else of its folder", async () => {
  writeFileSync(path.join(publisher.feed, "key.pem"), "secret");
  const get = (name: string, headers = {}) => fetch(`${hub.localUrl}/feed/${name}`, { headers });
  for (const name of ["key.pem", "..%2Fkey.pem", "towline-9.tar.gz"]) expect((await get(name)).status).toBe(404);
  const tail = await get(archiveName(first), { range: `bytes=${first.size - 5}-` });
  expect([tail.status, Buffer.from(await tail.arrayBuffer())]).toEqual([206, readFileSync(first.file).subarray(-5)]);
  expect((await get(archiveName(first), { range: `bytes=${first.size}-` })).status).toBe(416);
  expect(await (await fetch(`${hub.localUrl}/install.ps1`)).text()).toContain(`${first.size} ${first.sha256}'`);
});

test.skipIf(!findProgram("shellcheck"))("shellcheck is clean on the script as it is served", async () => {
  const input = await (await fetch(`${hub.localUrl}/install.sh`)).text();
  expect(spawnSync("shellcheck", ["-"], { input, encoding: "utf8" })).toMatchObject({ status: 0, stdout: "" });
});

test("a copy that is not a release says how to update it", async () => {
  const computer = world.computer();
  expect(await computer.try("upgrade")).toMatchObject({ code: 1, stderr: expect.stringContaining("npm install -g") });
  expect(await computer.try("rollback")).toMatchObject({ code: 1, stderr: expect.stringContaining("not a release") });
});

test("the release command makes a key once, and signs and renews a release with it", async () => {
  const computer = world.computer();
  const tsx = path.join(repository, "node_modules/tsx/dist/cli.mjs");
  const release = (...args: string[]) =>
    computer.spawn(process.execPath, [tsx, path.join(repository, "scripts/release.ts"), ...args]).ended;
  const key = (await release("keygen", "key.pem")).stdout.trim();
  expect(statSync(computer.path("key.pem")).mode & 0o777).toBe(0o600);
  expect((await release("keygen", "key.pem")).stderr).toContain("exists already");
  const node = path.join(path.dirname(first.file), "node");
  expect(await release("--key", "key.pem", "--node", node, "--level", "0", "--version", "3.0.0")).toMatchObject({
    code: 0,
  });
  const read = () => verifyManifest(readFileSync(computer.path("release", `${PLATFORM}.json`)), [key]);
  const made = read();
  expect(made.build).not.toContain(build.id);
  expect(made).toMatchObject({ version: "3.0.0", size: statSync(computer.path("release", archiveName(made))).size });
  await release("renew", "--key", "key.pem", "--valid", "365d");
  expect(read()).toEqual({ ...made, expires: expect.toSatisfy((expires) => expires > made.expires) });
});

describe.skipIf(!findProgram("curl"))("with curl, from a hub with a pinned certificate", () => {
  let laptop: Computer;

  test.skipIf(!isRoot)("the script refuses root", async () => {
    const computer = world.computer({ env: { TOWLINE_ALLOW_ROOT: undefined } });
    expect(await setup(computer)).toMatchObject({ code: 1, stderr: expect.stringContaining("does not run as root") });
    expect(existsSync(computer.state())).toBe(false);
  });

  test("another server's key, or an archive with another hash, installs nothing", async () => {
    const computer = world.computer();
    const { install } = await hub.api.machine.pair({ name: "laptop" });
    const misled = install.sh.replace(/sha256\/\/\S+/, `sha256//${Buffer.alloc(32).toString("base64")}`);
    expect((await computer.spawn("sh", ["-c", misled]).ended).stderr).toContain("pinned public key");
    publisher.publish(first, { sha256: "0".repeat(64) });
    expect(await setup(computer)).toMatchObject({ code: 1, stderr: expect.stringContaining("expected SHA-256") });
    expect(existsSync(computer.state("bin"))).toBe(false);
  });

  test("the one-liner takes up a download that was cut, and connects", async () => {
    publisher.publish(first);
    laptop = world.computer({ env: QUICK_TRIALS });
    // Only a download that resumes can be right: the feed's copy has lost the part that the computer holds.
    const bytes = readFileSync(first.file);
    laptop.folder(".towline/program/downloads", { [`${archiveName(first)}.unverified`]: bytes.subarray(0, 1000) });
    writeFileSync(path.join(publisher.feed, archiveName(first)), bytes.fill(0, 0, 1000));
    expect(await setup(laptop)).toMatchObject({ code: 0, stdout: expect.stringContaining("Connected to https://") });
  });

  test("a current agent is not bounced", async () => {
    const device = laptop.pid("device");
    expect(await laptop.run("upgrade")).toBe("Towline 1.0.0 is up to date.\n");
    expect(laptop.pid("device")).toBe(device);
  });

  const offer = async () => (await hub.api.upgrade.list())[0];

  test("a hub sees what is available, and without the shell scope cannot install it", async () => {
    publisher.publish(second);
    expect(await until(offer)).toMatchObject({
      version: "1.0.0",
      available: "1.1.0",
      problem: expect.stringContaining("shell"),
    });
    await hub.api.upgrade.approve({ name: "laptop", version: "1.1.0" });
    await expect
      .poll(offer)
      .toMatchObject({ approval: { state: "failed", message: expect.stringContaining("Refused") } });
    expect(committedBuild(laptop)).toBe(first.build);
  });

  test("without the shell scope a hub learns no feed's address from a check", async () => {
    publisher.publish(second, { expires: "2020-01-01T00:00:00.000Z" });
    expect((await laptop.try("upgrade", "--check")).stderr).toContain("https://");
    const { problem } = await hub.api.upgrade.check({ name: "laptop" });
    expect(problem).toBe("No release is on offer. To see why, run there: towline upgrade --check");
    publisher.publish(second);
  });

  test("an approval names a version, is recorded at both ends, and upgrades the machine", async () => {
    await laptop.run("device", "allow", "shell");
    await expect(hub.api.upgrade.approve({ name: "laptop", version: "1.2.0" })).rejects.toThrow(
      "Approve 1.1.0 instead",
    );
    await hub.api.upgrade.approve({ name: "laptop", version: "1.1.0" });
    await expect.poll(offer, { timeout: 60_000 }).toMatchObject({ version: "1.1.0", approval: { state: "done" } });
    expect(await hub.api.event.query({ limit: 5 })).toContainEqual(
      expect.objectContaining({ actor: "owner", action: "upgrade.approved", subject: "laptop", detail: "1.1.0" }),
    );
    expect(await laptop.run("audit")).toMatch(/runAgentFlow.*1\.1\.0/);
  });

  test("a release that names a new key trusts the old one no more", async () => {
    publisher.publish(second, { version: "1.2.0" });
    expect((await laptop.try("upgrade", "--check")).stderr).toContain("not signed by a key");
    publisher.publish(second, { version: "1.2.0" }, [successor]);
    expect(await laptop.json("upgrade", "--check")).toEqual({ version: "1.1.0", available: "1.2.0" });
  });

  test("restart, run by a hub's own command, outlives the worker that it stops", async () => {
    const supervisor = laptop.pid("supervisor");
    const command = "~/.towline/bin/towline restart";
    await (await hub.mcp()).call("run_command", { command }).catch(() => {});
    await until(() => laptop.pid("supervisor") !== supervisor && hub.isOnline());
    expect((await laptop.status()).running).not.toBe(supervisor);
  });

  test("rollback goes back, and leaves a stopped agent stopped", async () => {
    await laptop.run("run", "--stop");
    expect(await laptop.run("rollback")).toContain("The agent is stopped, and stays so");
    expect(await laptop.run("version")).toBe("1.0.0\n");
    await expect.poll(() => laptop.processes()).toEqual([]);
  });

  test("setup updates itself and runs again as the new release, unless the user went back from that one", async () => {
    publisher.publish(second);
    expect((await setup(laptop)).code).toBe(0);
    expect(committedBuild(laptop)).toBe(first.build);
    writeFileSync(laptop.state("program", "current"), `1 ${first.build}\n`);
    expect(await setup(laptop)).toMatchObject({ code: 0, stderr: expect.stringContaining("installed and running") });
    expect(await laptop.status()).toMatchObject({ build: second.build, summary: "1 of 1 link connected" });
  });

  test("an agent that is behind the installed build is moved to it with nothing to download", async () => {
    publisher.publish(first);
    writeFileSync(laptop.state("program", "current"), `1 ${first.build} ${second.build}\n`);
    expect((await laptop.status()).summary).toMatch(/^OLD BUILD RUNNING/);
    await laptop.run("upgrade");
    expect((await laptop.status()).workers.device.build).toBe(first.build);
  });

  test("a release whose key was dropped refuses to update itself", async () => {
    writeFileSync(laptop.state("program", "builds", first.build, "release.json"), '{"format":1,"keys":[]}');
    expect((await laptop.try("upgrade")).stderr).toContain("has no release key");
  });
});
