import { generateKeyPairSync } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "../../link/feed.ts";
import { sha256 } from "../../platform/secrets.ts";
import { archiveOf } from "../harness/archive.ts";
import { type Computer, findProgram, sharedWorld, signal, sleep, type TestHub, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";
import {
  committedBuild,
  installFrom,
  Publisher,
  QUICK_TRIALS,
  storedBuilds,
  type TestRelease,
} from "../harness/releases.ts";
import { SHELL, startSession, untilReady, watchShell } from "../harness/sessions.ts";
import { standInSystemd } from "../harness/systemd.ts";

const world = sharedWorld();
const hasCurl = Boolean(findProgram("curl"));
const TOOLS = "sh bash env curl tar gzip sha256sum uname id tr grep mkdir mktemp rm sleep touch".split(" ");

/** Waits until the agent is settled on the build that is installed, and a tool call works. Gives its status. */
async function expectServing(hub: TestHub, computer: Computer, name: string, build?: string) {
  await expect
    .poll(
      async () => {
        const { build: running, installed, workers, device } = await computer.status();
        const builds = new Set([running, installed, workers.device.build, build ?? committedBuild(computer)]);
        return { builds: builds.size, upgrade: workers.upgrade.state, link: device.links[0].state };
      },
      { timeout: 60_000, interval: 100 },
    )
    .toEqual({ builds: 1, upgrade: "stopped", link: "open" });
  expect((await (await hub.mcp(name)).call("run_command", { command: "echo served" })).text).toContain("served");
  const supervisors = () => computer.processes().filter(({ command }) => /supervisor\/main|--foreground/.test(command));
  await expect.poll(supervisors).toHaveLength(1);
  return computer.status();
}

async function linkedComputer(hub: TestHub, name: string, ...options: string[]) {
  const computer = world.computer({ env: QUICK_TRIALS });
  const systemd = standInSystemd(computer);
  const installed = await installFrom(hub, computer, name, "--allow", "shell", "--root", computer.home, ...options);
  expect(installed).toMatchObject({ code: 0 });
  return Object.assign(computer, { systemd });
}

describe.skipIf(!hasCurl)("whole releases, with curl", () => {
  let publisher: Publisher;
  let hub: TestHub;
  let laptop: Computer;
  let first: TestRelease;
  let second: TestRelease;

  beforeAll(async () => {
    publisher = new Publisher(world);
    first = await publisher.build("1.0.0", { whole: true });
    second = await publisher.build("1.1.0", { whole: true });
    publisher.publish(first);
    hub = await publisher.hub();
  });

  test("with no Node on the PATH, an unprivileged user goes from the one-liner to connected", async () => {
    laptop = world.computer({ unprivileged: true, home: "my home", env: QUICK_TRIALS });
    const tools = laptop.folder("tools");
    for (const name of TOOLS) symlinkSync(findProgram(name), path.join(tools, name));
    laptop.env.PATH = tools;
    const allow = ["--allow", "read,write,shell,sessions", "--root", laptop.folder("work")];
    const installed = await installFrom(hub, laptop, "laptop", ...allow);
    expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining("Connected to") });
    await expectServing(hub, laptop, "laptop", first.build);
    expect(readlinkSync(`/proc/${laptop.pid("device")}/exe`)).toBe(
      laptop.state("program", "builds", first.build, "node"),
    );
    expect((await laptop.spawn("/bin/sh", ["-lc", "towline version"]).ended).stdout).toBe("1.0.0\n");
    expect(existsSync(laptop.path(".config/autostart/towline.desktop"))).toBe(true);
    expect(readdirSync(laptop.state("program", "downloads"))).toEqual([]);
  });

  test("an upgrade from inside a busy terminal keeps the session, the sync, running commands and every call", async () => {
    await laptop.run("kinds", "add", "shell", "--", ...SHELL);
    await untilReady(hub);
    const id = await startSession(hub);
    const viewer = await watchShell(world, hub, id);
    const { pid } = await hub.api.session.get({ id });
    viewer.type('echo "before $$"; while sleep 0.05; do printf .; done &\r');
    const shell = /before (\d+)/.exec((await viewer.sees(/before \d+/)).text)[1];

    const { dir, sync } = await pair(hub, laptop);
    const mcp = await hub.mcp();
    const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.1; done`;
    const slow = mcp.call(
      "run_command",
      { command: `touch begun; ${waitFor("go")}; echo finished` },
      { timeout: 120_000 },
    );
    await mcp.call("run_command", { command: `(${waitFor("later")}; echo heard by nobody && touch survived) &` });
    await until(() => existsSync(laptop.path("work/begun")));
    let busy = true;
    const answers: string[] = [];
    const calling = (async () => {
      while (busy) answers.push(await mcp.call("run_command", { command: "true" }).then(({ text }) => text, String));
    })();
    const saved: Record<string, string> = {};
    const saving = (async () => {
      for (let count = 0; busy; count++) {
        const name = `file-${count}`;
        saved[name] = `${count}\n`.repeat(count % 10 === 0 ? 50_000 : 10);
        writeFileSync(path.join(count % 3 === 0 ? hub.workspace : dir, name), saved[name]);
        await sleep(10);
      }
    })();
    const oldDevice = laptop.pid("device");

    publisher.publish(second);
    viewer.type('towline upgrade; echo "upgrade exited $?"\r');
    await viewer.sees(/upgrade exited \d/);
    busy = false;
    await Promise.all([calling, saving]);
    expect(viewer.text).toContain("upgrade exited 0");
    expect(new Set(answers)).toEqual(new Set(["Exit code 0 (success)."]));

    writeFileSync(laptop.path("work/go"), "");
    expect((await slow).text).toBe("Exit code 0 (success).\n--- stdout ---\nfinished");

    const { workers } = await expectServing(hub, laptop, "laptop", second.build);
    expect([workers.sessions.build, workers.sync.build]).toEqual([second.build, second.build]);
    await sync("flush");
    for (const folder of [dir, hub.workspace]) {
      expect(readdirSync(folder).sort()).toEqual(Object.keys(saved).sort());
      const differs = (name: string) => readFileSync(path.join(folder, name), "utf8") !== saved[name];
      expect(Object.keys(saved).filter(differs)).toEqual([]);
    }
    expect(await hub.api.session.get({ id })).toMatchObject({ pid });
    const later = await watchShell(world, hub, id);
    later.type('kill %1; echo "after $$"\r');
    expect((await later.sees(`after ${shell}`)).text).toContain(`before ${shell}`);

    writeFileSync(laptop.path("work/later"), "");
    await until(() => existsSync(laptop.path("work/survived")));
    await until(() => laptop.processes().every((process) => process.pid !== oldDevice), "the old worker to leave");
  });

  test("a release is kept while a session runs from it, and no longer", async () => {
    const [third, fourth] = [await publisher.build("1.2.0"), await publisher.build("1.10.0")];
    publisher.publish(third);
    await laptop.run("upgrade");
    expect(storedBuilds(laptop)).toEqual([first.build, second.build, third.build]);
    const [{ id }] = await hub.api.session.list();
    await untilReady(hub);
    await hub.api.session.stop({ id });
    await hub.api.session.remove({ id });
    await until(() => laptop.processes().every(({ command }) => !command.includes(first.build)));
    publisher.publish(fourth);
    await laptop.run("upgrade");
    expect(storedBuilds(laptop)).toEqual([fourth.build, third.build]);
  });

  test("uninstall leaves no process, program or PATH line", async () => {
    await laptop.run("uninstall");
    expect([await hub.api.machine.list(), await hub.api.sync.list()]).toEqual([[], []]);
    expect(laptop.processes()).toEqual([]);
    expect(readdirSync(laptop.state())).toEqual(expect.arrayContaining(["audit.jsonl", "sync"]));
    expect(readdirSync(laptop.path("mirror"))).toContain("file-0");
    expect([laptop.state("program"), laptop.state("bin")].filter(existsSync)).toEqual([]);
    expect(readFileSync(laptop.path(".profile"), "utf8")).toBe("");
  });
});

describe.skipIf(!hasCurl)("bad releases and interruptions, with curl", () => {
  let publisher: Publisher;
  let hub: TestHub;
  let box: Computer;
  let old: TestRelease;
  let next: TestRelease;
  let marked: TestRelease;

  beforeAll(async () => {
    publisher = new Publisher(world);
    old = await publisher.build("2.0.0");
    next = await publisher.build("2.1.0");
    const mark = 'if (process.env.TOWLINE_TEST_COMPUTER) require("fs").writeFileSync(process.env.HOME + "/ran", "")';
    marked = await publisher.build("2.2.0", { faults: { "cli-main": mark } });
    publisher.publish(old);
    hub = await publisher.hub();
    box = await linkedComputer(hub, "box", "--no-autostart");
  });

  function escaping(): TestRelease {
    const bytes = archiveOf([
      { path: "towline/node", mode: 0o755, content: '#!/bin/sh\ntouch "$HOME/ran"' },
      { path: "towline/../../../../../ran" },
    ]);
    writeFileSync(box.path("escaping.tar.gz"), bytes);
    return { ...marked, file: box.path("escaping.tar.gz"), size: bytes.length, sha256: sha256(bytes) };
  }

  const spoil = (changes: Partial<Manifest>) => () => publisher.publish(marked, changes);
  test.each<[string, () => void, string]>([
    [
      "a wrong key",
      () => publisher.publish(marked, {}, [generateKeyPairSync("ed25519").privateKey]),
      "not signed by a key",
    ],
    ["a wrong hash", spoil({ sha256: sha256("another") }), "expected SHA-256"],
    ["an expired manifest", spoil({ expires: "2020-01-01T00:00:00.000Z" }), "expired on 2020"],
    ["an older manifest", spoil({ version: "1.9.9" }), "older than the installed 2.0.0"],
    ["another platform's manifest", spoil({ platform: "aix-ppc64" }), "is for aix-ppc64"],
    ["an oversized download", spoil({ size: 1000 }), "larger than the expected 1000"],
    ["an archive that escapes its folder", () => publisher.publish(escaping()), "leads out of its folder"],
  ])("%s runs nothing", async (_, publish, reason) => {
    const pids = [box.pid("supervisor"), box.pid("device")];
    publish();
    expect(await box.try("upgrade")).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
    expect(existsSync(box.path("ran"))).toBe(false);
    expect(storedBuilds(box)).toEqual([old.build]);
    expect([box.pid("supervisor"), box.pid("device")]).toEqual(pids);
  });

  test("a signed build that does not run here is probed, and touches nothing", async () => {
    publisher.publish(marked, { build: "2.2.0+other" });
    expect((await box.try("upgrade")).stderr).toContain("does not run on this computer");
    expect(existsSync(box.path("ran"))).toBe(true);
    expect(await box.run("status")).toContain("The last upgrade changed nothing");
  });

  const HANG = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)";
  const NO_TCP = `{ const net = require("net"), { connect } = net; net.connect = (to, ...rest) => (to.port ? new net.Socket() : connect(to, ...rest)) }`;
  test.each([
    ["crashes", "supervisor-main", "process.exit(3)", "its supervisor ended"],
    ["hangs", "supervisor-main", HANG, "its supervisor did not answer"],
    [
      "has a worker that crashes",
      "workers-device-main",
      "process.exit(3)",
      "its device worker failed (it exited with code 3)",
    ],
    ["has a worker that hangs", "workers-device-main", HANG, "its device worker did not start"],
    ["never connects", "workers-device-main", NO_TCP, "its device worker did not connect"],
  ])("a signed build that %s is rolled back, and status says why", async (_, bundle, fault, reason) => {
    const broken = await publisher.build("2.3.0", { faults: { [bundle]: fault } });
    publisher.publish(broken);
    const upgrade = box.spawn(box.state("bin", "towline"), ["upgrade"], { env: { TOWLINE_TRIAL_MS: "8000" } });
    expect(await upgrade.ended).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
    await expectServing(hub, box, "box", old.build);
    expect(await box.run("status")).toContain(`${broken.build} was rolled back: ${reason}`);
    await expect.poll(() => box.processes().filter(({ command }) => command.includes(broken.build))).toEqual([]);
    rmSync(box.state("program", "builds", broken.build), { recursive: true, force: true });
  });

  test("a signed build that connects but cannot sync files is rolled back", async () => {
    const pairing = await pair(hub, box);
    const fault = `{ const fs = require("fs"), { mkdirSync } = fs; fs.mkdirSync = (folder, options) => { if (/sync.[0-9a-f]{16}$/.test(folder)) throw new Error("broken"); return mkdirSync(folder, options) } }`;
    const broken = await publisher.build("2.3.0", { faults: { "workers-sync-main": fault } });
    publisher.publish(broken);
    const upgrade = box.spawn(box.state("bin", "towline"), ["upgrade"], { env: { TOWLINE_TRIAL_MS: "8000" } });
    expect(await upgrade.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("its sync worker did not") });
    await expectServing(hub, box, "box", old.build);
    await until(async () => (await pairing.status()).files?.state === "watching");
    await pairing.sync("uninstall");
    rmSync(box.state("program", "builds", broken.build), { recursive: true, force: true });
  });

  test("a hung build is rolled back even when the upgrade worker is killed", async () => {
    const broken = await publisher.build("2.3.1", { faults: { "supervisor-main": HANG } });
    publisher.publish(broken);
    const upgrade = box.start("upgrade");
    await until(() => box.processes().some(({ command }) => command.includes(`${broken.build}/platform-boot`)));
    upgrade.kill("SIGKILL");
    signal(box.pid("upgrade"), "SIGKILL");
    await expectServing(hub, box, "box", old.build);
    expect(await box.run("status")).toContain("its trial was interrupted");
  });

  const logged = (words: string) => () => readFileSync(box.state("logs", "upgrade.log"), "utf8").includes(words);
  const runs = (pidfile: string) => () => readFileSync(box.state(pidfile), "utf8").includes(next.build);
  const STEPS = {
    downloading: logged("Downloading"),
    unpacking: logged("Unpacking"),
    probing: logged("Checking that"),
    "recording the trial": logged("Handing"),
    "the new supervisor's start": runs("supervisor.pid"),
    "the new worker's start": runs("run/device.pid"),
    committing: () => committedBuild(box) === next.build,
  };
  const kill = (name: string) => async () => {
    const pidfile = readdirSync(box.state("run")).find((file) => file.startsWith(name) && file.endsWith(".pid"));
    if (pidfile) signal(Number.parseInt(readFileSync(box.state("run", pidfile), "utf8"), 10), "SIGKILL");
  };
  const KILLS = {
    "a power cut": async () => {
      await box.powerOff();
      await box.run("run", "--login");
    },
    "SIGKILL of the upgrade worker": kill("upgrade"),
    "SIGKILL of the old supervisor": kill("standby"),
    "SIGKILL of the new supervisor": async () => signal(box.pid("supervisor"), "SIGKILL"),
  };
  const cases = Object.keys(KILLS).flatMap((how) =>
    Object.keys(STEPS)
      .filter((step) => !how.endsWith("supervisor") || step === "the new worker's start")
      .map((step) => [how, step]),
  );
  test.each(cases)("%s at %s leaves a working agent", async (how, step) => {
    publisher.publish(next);
    writeFileSync(box.state("logs", "upgrade.log"), "");
    const upgrade = box.start("upgrade");
    await until(STEPS[step]);
    await KILLS[how]();
    await upgrade.ended;
    const { build, upgrade: news } = await expectServing(hub, box, "box");
    expect(news.last.ending).toBe(build === next.build ? "done" : "rolled-back");
    if (build === next.build) await box.run("rollback");
    expect(committedBuild(box)).toBe(old.build);
    rmSync(box.state("program", "builds", next.build), { recursive: true, force: true });
  });

  test("run --stop during a trial stops everything, and the next run is the old build", async () => {
    publisher.publish(next);
    const upgrade = box.spawn(box.state("bin", "towline"), ["upgrade"], { env: { TOWLINE_STEADY_MS: "60000" } });
    await until(runs("run/device.pid"));
    await box.run("run", "--stop");
    await upgrade.ended;
    await expect.poll(() => box.processes()).toEqual([]);
    await box.run("run");
    await expectServing(hub, box, "box");
  });

  test("under a service manager, the manager's own process ends up as the new supervisor", async () => {
    publisher.publish(old);
    const server = await linkedComputer(hub, "server");
    publisher.publish(next);
    await server.run("upgrade");
    // The manager starts its supervisor again in the middle of these trials.
    await server.run("rollback");
    await server.run("upgrade");
    const device = server.pid("device");
    await until(() => server.pid("supervisor") === server.systemd.mainPid());
    await expectServing(hub, server, "server", next.build);
    expect(server.pid("device")).toBe(device);
  });

  test("a supervisor in the foreground, as in a container, stays through an upgrade and still stops the agent", async () => {
    await box.run("run", "--stop");
    if (committedBuild(box) !== old.build) await box.run("rollback");
    const foreground = box.start("run", "--foreground");
    await until(() => box.pid("device"));
    await box.run("upgrade");
    expect((await box.status()).build).toBe(next.build);
    expect(foreground.exitCode).toBe(null);
    foreground.kill("SIGTERM");
    expect((await foreground.ended).code).toBe(143);
    await expect.poll(() => box.processes()).toEqual([]);
  });
});
