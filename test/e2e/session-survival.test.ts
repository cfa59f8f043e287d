import { chmodSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../../platform/processes.ts";
import { type Computer, signal, testWorld, until } from "../harness/index.ts";
import { linkForSessions, startSession, TestViewer, untilReady, untilState, watchShell } from "../harness/sessions.ts";

const QUICK = { TOWLINE_SESSION_GRACE_MS: "300" };

async function setUp(env: Computer["env"] = {}) {
  const world = testWorld();
  const hub = await world.hub();
  const laptop = world.computer({ env: { ...QUICK, ...env } });
  return { world, hub, laptop };
}

test("a session keeps its pid and screen through the death of the worker, the supervisor and the hub", async () => {
  const { world, hub, laptop } = await setUp({ TOWLINE_SESSION_LOST_MS: "50" });
  await linkForSessions(hub, laptop);
  const id = await startSession(hub);
  const viewer = await watchShell(world, hub, id);
  const { pid } = await hub.api.session.get({ id });
  const answers = async (step: string) => {
    viewer.type(`echo ${step}-$$\r`);
    await viewer.sees(`${step}-${pid}`);
  };
  await answers("first");
  signal(laptop.pid("sessions"), "SIGKILL");
  await answers("worker");
  for (const name of ["supervisor", "sessions"]) signal(laptop.pid(name), "SIGKILL");
  await untilState(hub, id, "offline");
  expect(await laptop.run("status")).toContain("NOT known to be running");
  await laptop.run("run");
  await answers("supervisor");
  await hub.stop("SIGKILL");
  expect((await laptop.status()).sessions.sessions).toMatchObject([{ id, pid, kind: "shell" }]);
  await hub.start();
  await answers("hub");
  expect(viewer.text.match(/^\w+-\d+$/gm)).toEqual(
    ["first", "worker", "supervisor", "hub"].map((step) => `${step}-${pid}`),
  );

  // An agent that was restarted from inside a session is no part of that session.
  const [before, other] = [laptop.pid("supervisor"), await startSession(hub)];
  viewer.type(`node ${laptop.cli} restart; echo restarted-$?\r`);
  await viewer.sees("restarted-0");
  const supervisor = laptop.pid("supervisor");
  expect(supervisor).not.toBe(before);
  await hub.api.session.stop({ id });
  expect(isAlive(supervisor)).toBe(true);

  const orphan = (await untilState(hub, other, "idle", "working")).pid;
  signal(laptop.pid(`s-${other}`), "SIGKILL");
  expect((await untilState(hub, other, "ended")).ending.reason).toContain("holder process was killed");
  await until(() => !isAlive(orphan));
});

test("behind a silent network a session reads offline, and what was typed meanwhile arrives once", async () => {
  const world = testWorld();
  const env = { TOWLINE_LINK_BEAT_MS: "200" };
  const hub = await world.hub({ computer: world.computer({ env }) });
  const relay = await world.relay(hub.url);
  const root = await linkForSessions(hub, world.computer({ env }), { url: relay.url });
  const id = await startSession(hub);
  const viewer = await watchShell(world, hub, id);
  viewer.type("stty -echo; echo copying-$?; cat > typed; echo copied-$?\r");
  await viewer.sees("copying-0");
  const lines = Array.from({ length: 60 }, (_, index) => `line ${index}\n`);
  for (const line of lines.slice(0, 20)) viewer.type(line);
  relay.blackHole(true);
  for (const line of lines.slice(20, 40)) viewer.type(line);
  await untilState(hub, id, "offline");
  await until(() => viewer.state.state === "connecting");
  for (const line of lines.slice(40)) viewer.type(line);
  viewer.type("\x04");
  relay.resume();
  await viewer.sees("copied-0");
  expect(readFileSync(path.join(root, "typed"), "utf8")).toBe(lines.join(""));
});

test("an agent on the profile's PATH is found; a reboot resumes it, and run --stop ends it for good", async () => {
  const { world, hub, laptop } = await setUp();
  laptop.folder("", {
    ".profile": 'case $- in *i*) PATH="$HOME/.nvm/bin:$PATH" ;; esac\n',
    ".nvm/bin/claude": `#!/bin/sh
[ "$1" = --version ] && exec echo "2.1.7 (Claude Code)"
case "$*" in *--resume*) [ -e conversation ] || exit 1 ;; esac
echo "started with $*."; read -r line; touch conversation; echo heard; exec cat\n`,
  });
  chmodSync(laptop.path(".nvm/bin/claude"), 0o755);
  await laptop.run("kinds", "add", "planner", "--", "claude", "--permission-mode", "plan");
  await linkForSessions(hub, laptop);
  await until(async () =>
    (await untilReady(hub)).kinds.some(({ name, version }) => name === "claude" && version === "2.1.7"),
  );
  const id = await startSession(hub, "planner");
  const viewer = await new TestViewer(world, hub, id).sees(
    /started with --permission-mode plan --settings \S+ --session-id \S+\./,
  );
  const conversation = /--session-id (\S+)\./.exec(viewer.text)[1];

  await laptop.powerOff();
  await until(() => viewer.state.state === "connecting");
  viewer.type("meant for the old terminal\r");
  await laptop.run("run");
  expect((await untilState(hub, id, "working", "idle")).restored).toBeGreaterThan(0);
  await until(() => viewer.state.state === "open" && viewer.viewer.pendingInput === 0);
  viewer.type("hello\r");
  await viewer.sees("heard");
  expect(viewer.text).toContain(`--session-id ${conversation}`);
  expect(viewer.text).not.toContain("meant for");

  // An orderly shutdown signals every process, the youngest first here.
  for (const { pid } of laptop.processes().reverse()) signal(pid, "SIGTERM");
  await until(() => laptop.processes().length === 0);
  await laptop.run("run");
  await viewer.sees(new RegExp(`started with --permission-mode plan .*--resume ${conversation}`));

  await laptop.run("run", "--stop");
  expect(laptop.processes()).toEqual([]);
  await laptop.run("run");
  expect((await untilState(hub, id, "ended")).ending.reason).toBe("stopped with the agent");
});

test("a hub sees only its own sessions, and loses them the moment that the machine or its grant says so", async () => {
  const { world, hub, laptop } = await setUp();
  const root = await linkForSessions(hub, laptop);
  const { sandboxId } = (await laptop.status()).device.links[0];
  const stranger = await world.hub();
  await stranger.link(laptop, { allow: "sessions", roots: [root] });
  await untilReady(stranger);
  const id = await startSession(hub);
  const { pid } = await hub.api.session.get({ id });
  const theirs = await startSession(stranger);
  expect((await stranger.api.session.list()).map((session) => session.id)).toEqual([theirs]);

  const cuts = async (cut: () => Promise<unknown>, refusal: string, undo?: () => Promise<unknown>) => {
    const viewer = await watchShell(world, hub, id);
    await cut();
    await until(() => viewer.state.state !== "open");
    viewer.viewer.close();
    if (refusal) await expect(hub.api.session.send({ id, text: "exit" })).rejects.toThrow(refusal);
    expect(isAlive(pid)).toBe(true);
    await undo?.();
  };
  const device = (...args: string[]) => laptop.run("device", ...args, "--sandbox", sandboxId);
  const grant = (scopes: "sessions"[], roots: string[] = []) =>
    hub.api.machine.grant({ name: "laptop", scopes, roots });
  await cuts(
    () => device("deny", "sessions"),
    "towline device allow sessions",
    () => device("allow", "sessions"),
  );
  await cuts(
    () => grant([]),
    "has not granted",
    () => grant(["sessions"]),
  );
  await cuts(
    () => grant(["sessions"], [path.join(root, "inner")]),
    "outside the folders",
    () => grant(["sessions"]),
  );
  await cuts(
    () => laptop.run("disable"),
    "",
    () => laptop.run("enable"),
  );
  await cuts(() => hub.api.machine.revoke({ name: "laptop" }), "No session matches");

  await laptop.run("session", "stop", "--local", id);
  expect(isAlive(pid)).toBe(false);
  await laptop.run("device", "uninstall");
  await until(() => laptop.processes().length === 0, "the last link to take its session along");
});
