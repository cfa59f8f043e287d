import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { copyNode, copyProgram } from "../../platform/program-copy.ts";
import { buildFolder, type Computer, sharedWorld, signal, type TestHub, until } from "../harness/index.ts";
import { standInSystemd } from "../harness/systemd.ts";

const world = sharedWorld();
let hub: TestHub;
beforeAll(async () => {
  hub = await world.hub();
});

async function setupWords(name: string): Promise<string[]> {
  const { url, code } = await hub.api.machine.pair({ name });
  return ["device", "setup", "--url", url, "--pair", code, "--allow", "read", "--root", "."];
}

describe("with a systemd user manager", () => {
  let laptop: Computer;
  let systemd: ReturnType<typeof standInSystemd>;
  const builds = () => readdirSync(laptop.state("program", "builds"));

  test("--no-autostart copies nothing and writes no entry", async () => {
    laptop = world.computer({ home: "my home", env: { https_proxy: "http://127.0.0.1:9" } });
    systemd = standInSystemd(laptop);
    await laptop.run(...(await setupWords("laptop")), "--no-autostart");
    expect([laptop.state("program"), systemd.unit].filter(existsSync)).toEqual([]);
    expect(systemd.calls()).toEqual([""]);
  });

  test("the manager's supervisor takes over from one started by hand, and keeps its workers", async () => {
    const device = laptop.pid("device");
    const { stderr } = await laptop.try("run", "--autostart");
    expect(stderr).toContain("loginctl enable-linger");
    expect(systemd.calls()).toEqual(
      expect.arrayContaining(["systemctl --user enable towline.service", "systemctl --user start towline.service"]),
    );
    await until(() => laptop.pid("supervisor") === systemd.mainPid());
    expect(await laptop.json("doctor")).toMatchObject({ ok: true });
    expect(laptop.pid("device")).toBe(device);
    expect(readFileSync(systemd.unit, "utf8")).not.toContain(buildFolder);
    expect(readFileSync(laptop.state("network.json"), "utf8")).toContain("127.0.0.1:9");
  });

  test("a supervisor that is signalled fails, so the manager starts it again", async () => {
    const before = laptop.pid("supervisor");
    signal(before, "SIGTERM");
    await until(() => laptop.pid("supervisor") !== before);
    await expect.poll(async () => (await laptop.status()).summary).toBe("1 of 1 link connected");
  });

  test("a changed program is noticed, and restart moves the copy and the agent to it", async () => {
    const changed = path.join(laptop.scratch, "changed");
    copyProgram(buildFolder, changed);
    const info = JSON.parse(readFileSync(`${changed}/build.json`, "utf8"));
    writeFileSync(`${changed}/build.json`, JSON.stringify({ ...info, id: "changed" }));
    laptop.cli = `${changed}/cli-main.cjs`;
    expect((await laptop.status()).summary).toMatch(/^OLD BUILD RUNNING/);
    expect((await laptop.try("doctor")).stdout).toContain("The next login starts build");
    await laptop.run("restart");
    expect((await laptop.status()).build).toBe(`${info.version}+changed`);
    expect(laptop.pid("supervisor")).toBe(systemd.mainPid());
    expect(builds()).toHaveLength(2);
  });

  test("another state folder neither replaces nor removes the entry", async () => {
    const unit = readFileSync(systemd.unit, "utf8");
    const other = (...args: string[]) =>
      laptop.spawn(process.execPath, [laptop.cli, ...args], { env: { TOWLINE_HOME: laptop.path("other") } }).ended;
    const setup = await other(...(await setupWords("other")));
    expect(setup).toMatchObject({ code: 0, stderr: expect.stringContaining("is not this state folder's") });
    const supervisor = laptop.pid("supervisor");
    expect((await other("uninstall")).code).toBe(0);
    expect(readFileSync(systemd.unit, "utf8")).toBe(unit);
    expect(laptop.pid("supervisor")).toBe(supervisor);
  });

  test("run --stop goes through the manager and keeps the entry; doctor names one that is broken", async () => {
    await laptop.run("run", "--stop");
    await expect.poll(() => laptop.processes()).toEqual([]);
    expect(existsSync(systemd.unit)).toBe(true);
    rmSync(laptop.state("bin", "towline"));
    expect((await laptop.try("doctor")).stdout).toMatch(/login entry .* is broken.*\n.*towline run --autostart/);
    await laptop.run("run", "--autostart");
    expect(laptop.pid("supervisor")).toBe(systemd.mainPid());
  });

  test("the entry goes when nothing is left to serve", async () => {
    await laptop.run("device", "uninstall");
    await expect.poll(() => laptop.processes()).toEqual([]);
    expect(readdirSync(path.dirname(systemd.unit), { recursive: true })).toEqual(["default.target.wants"]);
  });
});

test("without systemd the desktop entry starts the agent after the Node that set it up is gone", async () => {
  const laptop = world.computer({ unprivileged: true });
  standInSystemd(laptop, { absent: true });
  const node = path.join(laptop.folder(".nvm/versions/node/v20/bin"), "node");
  copyNode(process.execPath, node);
  const movable = (await laptop.spawn(node, ["-v"]).ended).code === 0;
  const words = [laptop.cli, ...(await setupWords("desktop"))];
  expect(await laptop.spawn(movable ? node : process.execPath, words).ended).toMatchObject({ code: 0 });
  await laptop.powerOff();
  rmSync(laptop.path(".nvm"), { recursive: true });

  const entry = laptop.path(".config/autostart/towline.desktop");
  const command = /^Exec=(.*)$/m.exec(readFileSync(entry, "utf8"))[1];
  const login = await laptop.spawn("/bin/sh", ["-c", command], { env: { PATH: "/usr/bin:/bin" } }).ended;
  expect(login).toMatchObject({ code: 0, stderr: "" });
  await until(() => hub.isOnline("desktop"));
  if (movable) expect(readlinkSync(`/proc/${laptop.pid("device")}/exe`)).toContain(laptop.state("program"));

  laptop.folder(".towline", { "audit.jsonl": "{}\n", "trash/old": "kept" });
  expect(await laptop.run("uninstall")).toContain("audit.jsonl, trash");
  expect(readdirSync(laptop.state())).toEqual(["audit.jsonl", "trash"]);
  expect(existsSync(entry)).toBe(false);
  expect(laptop.processes()).toEqual([]);
});
