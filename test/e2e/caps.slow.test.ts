import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { isUnified, readControl } from "../../platform/cgroups/files.ts";
import { delegateCgroups, hasCgroups } from "../harness/cgroups.ts";
import { type Computer, sharedWorld, signal, type TestHub, until } from "../harness/index.ts";
import { linkForSessions, startSession, untilReady, untilState, watchShell } from "../harness/sessions.ts";

const MB = 2 ** 20;
/** Takes 300 MB and no more, so that a cap which fails does no harm. */
const HOG = "sh -c 'head -c 300m /dev/zero | tail >/dev/null'";
/** Starts at most 200 processes, and goes on trying. */
const FORKER = `perl -e '$|=1; for(;;){ $p = $n<200 ? fork : undef; if(!defined $p){ print "stopped-at-$n\\n" unless $said++; next } if(!$p){ $SIG{TERM}=$SIG{HUP}="IGNORE"; sleep 600; exit } $n++ }'`;

describe.skipIf(!hasCgroups)("caps, in cgroups that the agent's user owns", () => {
  const world = sharedWorld();
  let hub: TestHub;
  let laptop: Computer;
  let cgroups: ReturnType<typeof delegateCgroups>;

  beforeAll(async () => {
    hub = await world.hub();
    laptop = world.computer({
      unprivileged: true,
      env: { TOWLINE_SESSION_GRACE_MS: "300", TOWLINE_FENCE_LOOK_MS: "50" },
    });
    cgroups = delegateCgroups(world, laptop);
    await linkForSessions(hub, laptop, { allow: "sessions,shell" });
    await laptop.run("run", "--stop");
    await cgroups.startAgent();
    await untilReady(hub);
  }, 120_000);

  const groupsOf = (id: string) => cgroups.folders.map((folder) => path.join(folder, "towline-sessions", id));
  const control = (id: string, file: string) =>
    groupsOf(id)
      .map((folder) => readControl(folder, file))
      .join("");
  const fenceOf = async (id: string) => (await hub.api.session.get({ id })).fence;
  async function capped(caps: object) {
    const { id } = await hub.api.session.start({ machine: "laptop", kind: "shell", caps });
    return { id, viewer: await watchShell(world, hub, id) };
  }

  test("a memory hog and a fork-heavy job leave tool calls and other terminals working, and nothing behind", async () => {
    const bystander = await watchShell(world, hub, await startSession(hub));
    const tools = await hub.mcp();
    const hog = await capped({ memory: 48 * MB, cpus: 0.2 });
    const forker = await capped({ processes: 20, cpus: 0.1 });
    hog.viewer.type(`while :; do ${HOG}; done\r`);
    forker.viewer.type(`${FORKER}\r`);
    await forker.viewer.sees("stopped-at-18");
    await until(async () => (await fenceOf(hog.id)).memoryKills >= 2);
    await until(() => /nr_throttled [1-9]/.test(control(forker.id, "cpu.stat")));

    bystander.type("echo calm-$((20+1))\r");
    await bystander.sees("calm-21");
    expect((await tools.call("run_command", { command: "echo served" })).text).toContain("served");
    expect(await hub.computer.run("session", "list")).toMatch(
      /at most 48M of memory, 0.2 cores; \d+ processes killed for lack/,
    );
    expect(await laptop.run("audit")).toContain("out of memory");
    const weights = cgroups.folders.map((folder) =>
      readControl(`${folder}/towline-sessions`, isUnified(folder) ? "cpu.weight" : "cpu.shares"),
    );
    expect(weights.join("")).toMatch(/^(25|256)$/);

    for (const { id } of [hog, forker]) await hub.api.session.stop({ id });
    await until(() => ![...groupsOf(hog.id), ...groupsOf(forker.id)].some((folder) => existsSync(folder)));
  });

  test("a program that is killed for memory ends as that, and one that is killed otherwise does not", async () => {
    const hog = await capped({ memory: 32 * MB });
    const other = await capped({ memory: 32 * MB });
    hog.viewer.type(`exec perl -e '$x = "a" x (300 << 20); sleep 600'\r`);
    other.viewer.type("kill -9 $$\r");
    const reason = "killed: out of memory under its cap of 32M";
    expect((await untilState(hub, hog.id, "ended")).ending).toMatchObject({ reason, code: 137 });
    await until(() => hog.viewer.state.state === "ended");
    expect(hog.viewer.state).toMatchObject({ reason });
    expect((await untilState(hub, other.id, "ended")).ending.reason).toBe("killed by SIGKILL");
  });

  test("a process that keeps changing its pid does not outlive its session", async () => {
    const { id, viewer } = await capped({ processes: 30, cpus: 0.1 });
    const hopper =
      '$|=1; $SIG{TERM}=$SIG{HUP}="IGNORE"; print "hop-", 1+1; while (time < $^T+90) { exit if fork; select $x,$x,$x,0.005 }';
    viewer.type(`perl -e '${hopper}'\r`);
    await viewer.sees("hop-2");
    expect(control(id, "cgroup.procs")).not.toBe("");
    await hub.api.session.stop({ id });
    await until(() => !groupsOf(id).some((folder) => existsSync(folder)));
  });

  test("an ACP agent is capped too", async () => {
    const agent = path.join(laptop.folder("work", { "hungry.pl": '$x = "a" x (300 << 20); sleep 600' }), "hungry.pl");
    await laptop.run("kinds", "add", "hungry", "--acp", "--", "perl", agent);
    const { id } = await hub.api.session.start({ machine: "laptop", kind: "hungry", caps: { memory: 32 * MB } });
    expect((await untilState(hub, id, "ended")).ending.reason).toContain("out of memory");
  });

  test("caps change live, never below what is held or above the owner's, and outlast the worker and a power cut", async () => {
    const { id, viewer } = await capped({});
    viewer.type(`perl -e '$|=1; $x = "a"; $x x= 40 << 20; print "held-", 4*10; sleep 600' &\r`);
    await viewer.sees("held-40");
    const refused = await hub.computer.try("session", "limit", id, "--memory", "20M", "--processes", "50");
    expect(refused.stderr).toMatch(/holds [\d.]+M of memory, so a cap of 20M would kill it/);
    expect((await fenceOf(id)).caps).toEqual({});

    const changed = await hub.computer.json("session", "limit", id, "--memory", "128 MiB", "--cpus", "0.5");
    expect(changed.caps).toEqual({ memory: 128 * MB, cpus: 0.5 });
    expect(await laptop.run("caps", "--memory", "100M", "--processes", "60")).toContain("Enforced by cgroup v");
    signal(laptop.pid("sessions"), "SIGKILL");
    const raised = await until(() => hub.api.fleet.limit({ id, caps: { cpus: null, processes: 5000 } }));
    expect(raised.caps).toEqual({ memory: 100 * MB, processes: 60 });
    expect(control(id, "pids.max")).toBe("60");

    await laptop.run("caps", "--memory", "none", "--processes", "none");
    await laptop.powerOff();
    await cgroups.startAgent();
    const { pid } = await until(async () => {
      const session = await hub.api.session.get({ id });
      return session.restored && session.pid && session.fence && session;
    });
    expect((await fenceOf(id)).caps).toEqual({ memory: 128 * MB, processes: 5000 });
    await until(() => readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(`/towline-sessions/${id}`));
  });
});
