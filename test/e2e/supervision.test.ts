import { spawn } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { isRoot, testWorld, until } from "../harness/index.ts";

async function linked(options = {}) {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer(options);
  await hub.link(laptop, { roots: [laptop.home] });
  return { world, hub, laptop, mcp: await hub.mcp() };
}

const supervisors = (computer) => computer.processes().filter(({ command }) => command.includes("supervisor/main"));

test("workers outlive a killed supervisor, six runs at once leave one that adopts them, and stop leaves nothing", async () => {
  const { laptop, mcp } = await linked();
  const before = await laptop.status();
  expect(readFileSync(laptop.state("supervisor.pid"), "utf8")).toBe(
    `${before.running} ${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${before.build}\n`,
  );
  process.kill(before.running, "SIGKILL");
  await until(() => !isAlive(before.running));
  expect((await mcp.call("describe")).isError).toBe(false);
  expect((await laptop.status()).summary).toMatch(/^NOT RUNNING/);

  await Promise.all(Array.from({ length: 6 }, () => laptop.run("run")));
  await until(() => supervisors(laptop).length === 1);
  const after = await laptop.status();
  expect([after.running, after.workers.device, after.device]).toEqual([
    supervisors(laptop)[0].pid,
    before.workers.device,
    before.device,
  ]);

  process.kill(after.workers.device.pid, "SIGKILL");
  await until(async () => (await laptop.status()).workers.device.restarts === 1);
  await until(async () => !(await mcp.call("describe")).isError);
  process.kill(after.running, "SIGKILL");
  await laptop.run("run", "--stop");
  expect(laptop.processes()).toEqual([]);
});

test("a stale pidfile that names another process is not believed, and that process is left alone", async () => {
  const { world, laptop } = await linked();
  await laptop.powerOff();
  const bystander = spawn("sleep", ["600"]);
  world.defer(() => bystander.kill());
  for (const file of ["supervisor.pid", "run/device.pid"]) {
    writeFileSync(laptop.state(file), readFileSync(laptop.state(file), "utf8").replace(/^\d+/, String(bystander.pid)));
  }
  expect((await laptop.status()).running).toBeUndefined();
  await laptop.run("run", "--stop");
  await Promise.all([laptop.run("run"), laptop.run("run")]);
  await until(() => supervisors(laptop).length === 1);
  expect(isAlive(bystander.pid)).toBe(true);
});

test("on a signal the supervisor stops its workers and exits 128+signal; a second one exits 0", async () => {
  const { hub, laptop } = await linked();
  expect(await laptop.try("run", "--foreground")).toMatchObject({ code: 0 });
  await laptop.run("run", "--stop");
  const supervisor = laptop.start("run", "--foreground");
  await until(async () => (await laptop.status()).device.links[0].state === "open");
  supervisor.kill("SIGTERM");
  expect((await supervisor.ended).code).toBe(143);
  expect(laptop.processes()).toEqual([]);
  await until(async () => !(await hub.isOnline()));
});

test("a frozen process reads as STALLED, and restart replaces it", async () => {
  const { laptop, mcp } = await linked();
  const frozen = [laptop.pid("supervisor"), laptop.pid("device")];
  for (const pid of frozen) process.kill(pid, "SIGSTOP");
  expect(await laptop.status()).toMatchObject({
    summary: expect.stringMatching(/^STALLED: 0 of 1/),
    workers: { device: { state: "stalled" } },
  });
  await laptop.run("restart");
  expect(frozen.filter(isAlive)).toEqual([]);
  await until(async () => !(await mcp.call("describe")).isError);
});

test("the commands of a killed worker do not linger, and the audit log shows that they started", async () => {
  const { laptop, mcp } = await linked();
  const call = mcp.call("run_command", { command: "sleep 601 & sleep 602" }).catch((error) => error.message);
  const sleepers = () => laptop.processes().filter(({ command }) => command.startsWith("sleep 60"));
  await until(() => sleepers().length === 2);
  process.kill(laptop.pid("device"), "SIGKILL");
  expect(await call).toContain("was lost during the call");
  await until(() => sleepers().length === 0);
  expect(await laptop.json("audit")).toMatchObject([{ tool: "run_command", unfinished: true }]);
});

test("logs stay bounded while a worker floods stderr and crash-loops, and an unwritable log stops nothing", async () => {
  const cap = 20_000;
  const { hub, laptop } = await linked({ unprivileged: true, env: { TOWLINE_LOG_BYTES: String(cap) } });
  const flood = `if (process.argv.join().includes("workers/device")) setTimeout(() => {
    for (let i = 0; i < 300; i++) console.error("flood ".repeat(100));
    require("fs").writeSync(2, "raw\\n".repeat(2000));
    throw new Error("boom");
  })`;
  laptop.env.NODE_OPTIONS = `--require ${laptop.folder("hooks", { "flood.cjs": flood })}/flood.cjs`;
  await laptop.try("restart");
  await until(async () => (await laptop.status()).workers.device.restarts >= 4);
  await laptop.run("run", "--stop");
  expect(await laptop.run("logs", "device")).toContain("fatal: crashed");
  const logs = readdirSync(laptop.state("logs")).map((name) => laptop.state("logs", name));
  expect(Math.max(...logs.map((log) => statSync(log).size))).toBeLessThanOrEqual(cap + 8000);
  expect(logs.length).toBeLessThanOrEqual(4);

  laptop.env.NODE_OPTIONS = undefined;
  for (const log of logs) rmSync(log);
  chmodSync(laptop.state("logs"), 0o500);
  await laptop.run("run");
  process.kill(laptop.pid("device"), "SIGKILL");
  await until(async () => (await laptop.status()).workers.device.restarts === 1 && (await hub.isOnline()));
  expect((await laptop.try("doctor")).stdout).toContain("logs cannot be written");
});

test("logs -f follows new lines", async () => {
  const { laptop } = await linked();
  const follower = laptop.start("logs", "-f", "supervisor");
  await until(() => follower.output.stdout.includes("started"));
  process.kill(laptop.pid("device"), "SIGKILL");
  await expect
    .poll(() => follower.output.stdout)
    .toMatch(/supervisor warning: restarting device: it (was killed by SIGKILL|ended)/);
});

test.skipIf(!isRoot)("the agent refuses root unless it is allowed (needs root)", async () => {
  const laptop = testWorld().computer({ env: { TOWLINE_ALLOW_ROOT: undefined } });
  expect((await laptop.try("device", "setup", "--url", "http://127.0.0.1:1", "--pair", "X")).stderr).toContain(
    "does not run as root",
  );
  expect((await laptop.try("run")).code).toBe(1);
  expect(await laptop.run("run", "--allow-root")).toContain("nothing to serve");
});
