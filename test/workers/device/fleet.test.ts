import { homedir } from "node:os";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { sandboxFlowSchema } from "../../../protocol/sandbox-fleet.ts";
import { deviceState } from "../../../state/device.ts";
import { prepareRound } from "../../../workers/device/fleet/auto-prepare.ts";
import { parseSandboxes, parseShares } from "../../../workers/device/fleet/containers.ts";
import { type IcFlow, icArguments } from "../../../workers/device/fleet/ic-arguments.ts";
import { FleetStandIns } from "../../harness/fleet.ts";
import { until } from "../../harness/index.ts";
import { ALL_ON, linkWith, toolsFor } from "../../harness/tools.ts";

process.env.SHELL = "/bin/bash";
const fleet = new FleetStandIns(homedir()).withDocker({
  a: "running",
  "tunnel-a": "running",
  b: "exited",
  "runner-c": "running",
});
const FILES = { definition: "/d", overlay: "/o" };

test.each([
  [{ op: "rollback" }, "sandbox rollback s"],
  [{ op: "rebuild", hash: "abc123" }, "sandbox rebuild s abc123"],
  [{ op: "remove" }, "sandbox remove s -y"],
  [{ op: "reconnect", setupCode: "code" }, "sandbox connect code -y"],
  [{ op: "reshape", resources: { memoryGib: 4, gpu: false } }, "sandbox reshape s --memory 4g --gpus off"],
  [{ op: "reshape", resources: { cpus: null, privileged: true } }, "sandbox reshape s --cpus default --privileged on"],
  [{ op: "runner-up", parentUrl: "https://p", pair: "-x" }, "runner up https://p --pair=-x --name s"],
  [
    { op: "runner-up", parentUrl: "https://p", pair: "t", definition: "", overlay: "", overlayHash: "abc123" },
    "runner up https://p --pair t --name s --definition-file /d --overlay-file /o --environment-hash abc123",
  ],
  [{ op: "runner-remove" }, "runner remove s -y"],
])("%j is spelled for ic", (flow, words) => {
  expect(icArguments({ slug: "s", ...flow } as IcFlow, FILES)).toEqual(words.split(" "));
});

test.each([
  [{ op: "rebuild" }, '"hash"'],
  [{ op: "reshape", resources: {} }, "at least one"],
  [{ op: "reconnect" }, '"setupCode"'],
  [{ op: "runner-up", parentUrl: "https://p" }, '"pair"'],
  [{ op: "runner-up", parentUrl: "https://p", pair: "t", overlay: "" }, '"overlayHash"'],
  [{ op: "runner-up", parentUrl: "https://p", pair: "t", overlayHash: "abc123" }, '"overlay"'],
])("%j lacks %s", (flow, missing) => {
  expect(() => icArguments({ slug: "s", ...flow } as IcFlow, FILES)).toThrow(missing);
});

test("no value that the form accepts can pass for an option, or for two words", () => {
  const value = fc.string({ unit: fc.constantFrom("-", "a", "0", " ", "\n", "=", "abc123") });
  fc.assert(
    fc.property(fc.constantFrom("slug", "hash", "setupCode", "parentUrl", "overlayHash"), value, (field, text) => {
      const accepted = sandboxFlowSchema.safeParse({ op: "update", slug: "s", [field]: text }).data;
      expect(accepted?.[field] ?? "refused").toMatch(/^[^-\s]\S*$/);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a tunnel's name without its sandbox is a sandbox", () => {
  const rows = ["tunnel-x", "y", "tunnel-y"].map((slug) => ({
    Names: `intentic-sandbox-${slug}`,
    State: "exited",
    Image: "",
  }));
  const sandboxes = parseSandboxes(rows.map((row) => JSON.stringify(row)).join("\r\n"));
  expect(sandboxes.map(({ slug, tunnelRunning }) => [slug, tunnelRunning])).toEqual([
    ["tunnel-x", undefined],
    ["y", false],
  ]);
});

test.each([{ Driver: "nvidia" }, { Driver: "", Capabilities: [["gpu"]] }])("%j is a GPU", (request) => {
  const container = { Name: "/a", Config: { Env: null }, HostConfig: { DeviceRequests: [request] } };
  expect(parseShares(JSON.stringify(container)).get("a")).toEqual({
    gpu: true,
    privileged: false,
    hostRuntime: [],
    overlayRuntime: [],
  });
});

describe("the tools", () => {
  const call = toolsFor([], ["sandboxes"]);

  test.each([
    ["stop", ["stop tunnel-a", "stop a"]],
    ["start", ["start a", "start tunnel-a"]],
    ["restart", ["stop tunnel-a", "restart a", "start tunnel-a"]],
  ])("%s takes the tunnel down first and up last", async (op, steps) => {
    await call("manage_sandbox", { op, slug: "a" });
    expect(fleet.calls()).toEqual(steps.map((step) => `docker ${step.replace(" ", " intentic-sandbox-")}`));
  });

  test("caps are held to the engine's size, which describe reports", async () => {
    expect((await call("describe")).text).toContain("Docker engine: 8.0 GiB of memory, 4 CPUs");
    const { text } = await call("reshape_sandbox", { slug: "a", memoryGib: 64, cpus: 4 });
    expect(text).toMatch(/kept\. memoryGib was held to 8, [^.]*\.$/);
    expect(fleet.calls()).toEqual(["ic sandbox reshape a --memory 8g --cpus 4"]);
  });

  test("a slug that is not here runs nothing", async () => {
    expect((await call("swap_sandbox", { op: "update", slug: "tunnel-a" })).text).toContain("It has: a, b, runner-c.");
    expect(fleet.calls()).toEqual([]);
  });

  test.each([
    [["sandboxes"], { sandboxes: "on" }, true],
    [["sandboxes"], { sandboxes: "on", sandboxRemove: "off" }, false],
    [["sandboxes"], { sandboxes: "off", sandboxRemove: "on" }, true],
    [["shell"], { ...ALL_ON, sandboxRemove: "on" }, false],
  ] as const)("ceiling %j and push %j: removal is %s", async (ceiling, pushed, removes) => {
    const { isError } = await toolsFor([], ceiling, pushed)("remove_sandbox", { slug: "b" });
    expect([isError, fleet.calls()]).toEqual([!removes, removes ? ["ic sandbox remove b -y"] : []]);
  });

  test("shell is enough to look, and not to change", async () => {
    const withShell = toolsFor([], ["shell"]);
    expect((await withShell("sandbox_logs", { slug: "a" })).text).toBe("first\nlast");
    expect((await withShell("manage_sandbox", { op: "stop", slug: "a" })).text).toMatch(/^Refused/);
  });
});

describe("preparing updates ahead of time", () => {
  const log = { warn: vi.fn() };
  const round = (setbacks = new Map()) => prepareRound(setbacks, log, new AbortController().signal);
  const configure = (prepareUpdates: boolean, scopes: string[]) =>
    deviceState.update((state) => Object.assign(state, { prepareUpdates, links: [linkWith(scopes, [])] }));

  test("is for running sandboxes that are no runners, while it is on and a link has to do with sandboxes", async () => {
    for (const [on, scope] of [
      [false, "sandboxes"],
      [true, "shell"],
      [true, "sandboxes"],
    ] as const) {
      await configure(on, [scope]);
      await round();
    }
    expect(fleet.calls()).toEqual(["ic sandbox prepare a --auto"]);
  });

  test("failures skip 1, 2, 4 and then 8 rounds, and a success forgets them", async () => {
    fleet.set("ic-then", "exit 1");
    const setbacks = new Map();
    const tried = [];
    for (let number = 0; number < 30; number++) {
      if (number === 20) fleet.set("ic-then", "");
      await round(setbacks);
      if (fleet.calls().length > 0) tried.push(number);
    }
    expect([tried, log.warn.mock.calls.length]).toEqual([[0, 2, 5, 10, 19, 28, 29], 5]);
  });

  test("gives way to a person's update", async () => {
    fleet.set("ic-then", '[ "$2" != prepare ] || sleep 600');
    const setbacks = new Map();
    const preparing = round(setbacks);
    await until(() => fleet.calls().length > 0);
    expect((await toolsFor([], ["sandboxes"])("swap_sandbox", { op: "update", slug: "a" })).text).toMatch(/^Updated/);
    await preparing;
    expect(setbacks.size).toBe(0);
  });
});
