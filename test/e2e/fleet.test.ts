import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import type { SandboxFlow } from "../../protocol/sandbox-fleet.ts";
import { collect, FleetStandIns } from "../harness/fleet.ts";
import { type Computer, findProgram, sharedWorld, type TestHub, until } from "../harness/index.ts";

const world = sharedWorld();
let hub: TestHub;
let laptop: Computer;
let fleet: FleetStandIns;

const start = (flow: SandboxFlow, signal?: AbortSignal) =>
  hub.api.sandbox.run({ machine: "laptop", ...flow }, { signal });
const list = () => hub.api.sandbox.list({ machine: "laptop" });

beforeAll(async () => {
  hub = await world.hub();
  laptop = world.computer();
  fleet = new FleetStandIns(laptop.home).withDocker({ demo: "running" });
  await hub.link(laptop, { allow: "sandboxes,shell" });
});

test("the hub lists a machine's sandboxes, and knows its engine", async () => {
  expect(await list()).toEqual([{ slug: "demo", container: "intentic-sandbox-demo", running: true, image: "i" }]);
  await expect
    .poll(async () => (await hub.api.machine.list())[0].facts?.engine)
    .toEqual({ memoryBytes: 2 ** 33, cpus: 4 });
});

test("lines arrive while a flow runs; it keeps others out, and outlives its caller", async () => {
  fleet.set("ic-then", 'until [ -f "$HOME/fleet/go" ]; do sleep 0.02; done; touch "$HOME/finished"');
  const leave = new AbortController();
  const stream = await start({ op: "update", slug: "demo" }, leave.signal);
  expect((await stream.next()).value).toEqual({ kind: "line", text: "ic sandbox update demo" });
  leave.abort();
  expect(await collect(start({ op: "stop", slug: "demo" }))).toEqual([
    { kind: "error", message: 'Sandbox "demo" is busy with "update". Wait for that to end.' },
  ]);
  fleet.set("go", "");
  await until(async () => (await laptop.json("audit")).every(({ unfinished }) => !unfinished));
  expect(existsSync(laptop.path("finished"))).toBe(true);
  expect((await laptop.json("audit")).slice(-2)).toMatchObject([{ ok: false }, { tool: "runSandboxFlow", ok: true }]);
  expect((await hub.api.event.query({})).map(({ action }) => action)).toContain("sandbox.update");
});

test("a failure ends in an error with the last lines, free of terminal codes", async () => {
  fleet.set("ic-then", String.raw`printf '10%%\r\033[31m90%%\033[0m\r\nno space'; exit 2`);
  const events = await collect(start({ op: "prepare", slug: "demo" }));
  expect(events.slice(1)).toEqual([
    ...["10%", "90%", "no space"].map((text) => ({ kind: "line", text })),
    { kind: "error", message: expect.stringMatching(/ic failed with exit code 2\.\n.*no space$/s) },
  ]);
});

test("a runner's files reach ic and are then removed, and its code stays out of the audit log", async () => {
  fleet.set("ic-then", "");
  const files = { definition: "name = 'é'", overlay: "FROM base", overlayHash: "abc123" };
  const events = await collect(
    start({ op: "runner-up", slug: "r1", parentUrl: "https://p.test", pair: "marker", ...files }),
  );
  expect(events.slice(1)).toMatchObject([{ text: files.definition }, { text: files.overlay }, { kind: "result" }]);
  expect(readdirSync(laptop.state("run")).filter((name) => name.startsWith("runner"))).toEqual([]);
  expect(readFileSync(laptop.state("audit.jsonl"), "utf8")).not.toContain("marker");
});

test.skipIf(findProgram("ic"))("a missing ic is named (needs a computer without one)", async () => {
  rmSync(laptop.path(".intentic"), { recursive: true });
  expect(await collect(start({ op: "update", slug: "demo" }))).toMatchObject([
    { kind: "error", message: expect.stringContaining("has no ic") },
  ]);
});

test("describe answers while Docker hangs", async () => {
  fleet.set("docker-first", "sleep 600");
  expect((await (await hub.mcp()).call("describe")).text).toContain("Allowed: shell, sandboxes");
  expect(laptop.processes().filter(({ command }) => command.startsWith("sleep 600"))).toHaveLength(1);
});

test("a missing docker is named", async () => {
  laptop.folder(".", { ".bash_profile": "export PATH=$HOME/nothing" });
  await (await hub.mcp()).call("run_command", { command: "exit 127" });
  await expect(list()).rejects.toThrow("has no docker");
});

test("the worker prepares updates by itself", async () => {
  const desktop = world.computer({ env: { TOWLINE_PREPARE_FIRST_MS: "50" } });
  const standIns = new FleetStandIns(desktop.home).withDocker({ demo: "running" });
  await hub.link(desktop, { name: "desktop", allow: "sandboxes" });
  await expect.poll(() => standIns.calls()).toEqual(["ic sandbox prepare demo --auto"]);
});
