import { execFileSync, spawnSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { collect, FleetStandIns } from "../harness/fleet.ts";
import { type Computer, findProgram, isRoot, sharedWorld, type TestHub, until } from "../harness/index.ts";

const [dockerd, busybox] = [findProgram("dockerd"), findProgram("busybox")];
const canRun = dockerd && busybox && isRoot && spawnSync("unshare", ["--mount", "--net", "true"]).status === 0;

/** With its own network and its own /run, the engine can meet neither this computer's Docker nor its containerd. */
const ISOLATED = 'for folder in /run /etc/docker; do [ ! -d $folder ] || mount -t tmpfs none $folder; done; exec "$@"';
const SERVICE = 'trap "exit 0" TERM; echo out; echo err >&2; echo é; while :; do /busybox sleep 0.1; done';

describe.skipIf(!canRun)("a real Docker engine (needs root with namespaces, dockerd and a static busybox)", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let mcp: Awaited<ReturnType<TestHub["mcp"]>>;
  let stopEngine: () => Promise<unknown>;

  const docker = (...args: string[]) =>
    execFileSync("docker", args, { env: laptop.env, encoding: "utf8", stdio: "pipe" }).trim();
  const list = () => hub.api.sandbox.list({ machine: "laptop" });
  const demo = async () => (await list()).find(({ slug }) => slug === "demo");
  const timeOf = (name: string, event: string) =>
    Date.parse(docker("inspect", "-f", `{{.State.${event}}}`, `intentic-sandbox-${name}`));

  beforeAll(async () => {
    laptop = world.computer();
    const flags = ["--bridge=none", "--iptables=false", "--storage-driver=vfs", `--host=${laptop.env.DOCKER_HOST}`];
    const engine = laptop.spawn(
      "unshare",
      ["--mount", "--net", "sh", "-ec", ISOLATED, "sh", dockerd, ...flags, `--data-root=${laptop.scratch}/data`],
      { env: { PATH: `/usr/sbin:${laptop.env.PATH}` } },
    );
    stopEngine = () => {
      engine.kill();
      return engine.ended;
    };
    world.defer(stopEngine);
    await until(() => engine.exitCode !== null || docker("ps", "-q") === "", "the engine", 60_000);
    if (engine.exitCode !== null) throw new Error(engine.output.stderr);

    const image = laptop.folder("image");
    execFileSync("sh", ["-ec", 'cp "$0" busybox; tar -cf ../image.tar busybox', busybox], { cwd: image });
    docker("import", `${image}.tar`, "sandbox:test");
    const make = (verb: string[], name: string, ...options: string[]) =>
      docker(...verb, "--name", name, "--network=none", ...options, "sandbox:test", "/busybox", "sh", "-c", SERVICE);
    make(["run", "-d"], "intentic-sandbox-demo");
    make(["run", "-d"], "intentic-sandbox-tunnel-demo");
    const settings = ["SANDBOX_RUNTIME=--gpus=all", "SANDBOX_OVERLAY_RUNTIME=--privileged", "TOKEN=marker"];
    const share = ["--memory=256m", "--cpus=0.5", "--privileged", "--gpus=all"];
    make(["create"], "intentic-sandbox-shaped", ...share, ...settings.map((setting) => `--env=${setting}`));
    make(["create"], "not-intentic-sandbox-x");

    hub = await world.hub();
    await hub.link(laptop, { allow: "sandboxes" });
    mcp = await hub.mcp();
  });

  test("sandboxes are listed with their tunnel and their share of the machine", async () => {
    const unshaped = { privileged: false, gpu: false, hostRuntime: [], overlayRuntime: [] };
    const shaped = { privileged: true, gpu: true, hostRuntime: ["--gpus=all"], overlayRuntime: ["--privileged"] };
    const common = (slug: string) => ({ slug, container: `intentic-sandbox-${slug}`, image: "sandbox:test" });
    expect(await list()).toEqual([
      { ...common("demo"), running: true, tunnelRunning: true, resources: unshaped },
      { ...common("shaped"), running: false, resources: { ...shaped, memoryBytes: 256 * 1024 ** 2, cpus: 0.5 } },
    ]);
  });

  test("logs have both streams, and as many lines as were asked for", async () => {
    const logs = async (more = {}) => (await mcp.call("sandbox_logs", { slug: "demo", ...more })).text.split("\n");
    await expect.poll(async () => (await logs()).sort()).toEqual(["err", "out", "é"]);
    expect(await logs({ lines: 1 })).toHaveLength(1);
    expect(await logs({ slug: "shaped" })).toEqual(['Sandbox "shaped" has logged nothing.']);
    const events = await collect(hub.api.sandbox.run({ machine: "laptop", op: "logs", slug: "demo" }));
    expect(events.map(({ kind }) => kind)).toEqual(["line", "line", "line", "result"]);
  });

  test("stop, start and restart move the tunnel with its sandbox", async () => {
    const manage = (op: string) => mcp.call("manage_sandbox", { op, slug: "demo" });
    await manage("stop");
    expect(await demo()).toMatchObject({ running: false, tunnelRunning: false });
    expect(timeOf("tunnel-demo", "FinishedAt")).toBeLessThanOrEqual(timeOf("demo", "FinishedAt"));
    for (const op of ["start", "restart"]) {
      const before = timeOf("demo", "StartedAt");
      await manage(op);
      expect(await demo()).toMatchObject({ running: true, tunnelRunning: true });
      expect(timeOf("demo", "StartedAt")).toBeGreaterThan(before);
      expect(timeOf("tunnel-demo", "StartedAt")).toBeGreaterThanOrEqual(timeOf("demo", "StartedAt"));
    }
  });

  test("Docker's own reason is given when a container cannot start", async () => {
    const { text, isError } = await mcp.call("manage_sandbox", { op: "start", slug: "shaped" });
    expect([isError, text]).toEqual([true, expect.stringMatching(/^docker failed: Error response from daemon/)]);
  });

  test("caps are held to the engine's size, which describe reports", async () => {
    const fleet = new FleetStandIns(laptop.home);
    const cpus = docker("info", "-f", "{{.NCPU}}");
    await expect.poll(async () => (await mcp.call("describe")).text).toContain(`of memory, ${cpus} CPUs`);
    await mcp.call("reshape_sandbox", { slug: "demo", cpus: 9999 });
    expect(fleet.calls()).toEqual([`ic sandbox reshape demo --cpus ${cpus}`]);
  });

  test("an engine that has stopped is named, and no longer described", async () => {
    await stopEngine();
    await expect(list()).rejects.toThrow(/docker daemon|docker API/i);
    await expect.poll(async () => (await mcp.call("describe")).text).not.toContain("Docker engine");
  });
});
