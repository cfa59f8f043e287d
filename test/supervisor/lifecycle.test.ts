import fc from "fast-check";
import { expect, test } from "vitest";
import { dueAt, INITIAL, LIMITS, type Lifecycle, step } from "../../supervisor/lifecycle.ts";

/** Steps a lifecycle through events, with a clock that the test moves. */
function driver() {
  const run = { now: 0, lifecycle: INITIAL as Lifecycle };
  const send = (event) => {
    const [next, effects] = step(run.lifecycle, event, run.now);
    run.lifecycle = next;
    return effects;
  };
  const comeUp = (pid = 7) => {
    send({ type: "launched", pid });
    send({ type: "ready", pid, build: "b" });
  };
  /** Ends the worker, waits out the delay, and gives that delay. */
  const crash = () => {
    send({ type: "exited", reason: "crash" });
    if (run.lifecycle.child.state !== "waiting") return 0;
    const delay = dueAt(run.lifecycle.child) - run.now;
    run.now += delay;
    send({ type: "due" });
    return delay;
  };
  send({ type: "want", wanted: true });
  return Object.assign(run, { send, comeUp, crash });
}

test("the first crash restarts at once, and so does one after a steady run", () => {
  const run = driver();
  run.comeUp();
  expect(run.send({ type: "exited", reason: "crash" })).toEqual([{ type: "launch" }]);
  run.comeUp();
  expect(run.crash()).toBe(20);
  run.comeUp();
  run.now += LIMITS.steadyMs;
  expect(run.crash()).toBe(0);
  expect(run.lifecycle).toMatchObject({ restarts: 3, lastFailure: "crash" });
});

test("a worker that never gets ready backs off to the cap, and is never given up on", () => {
  const run = driver();
  const delays = Array.from({ length: 200 }, run.crash);
  expect(delays.slice(0, 8)).toEqual([0, 100, 300, 700, 1500, 3100, 6300, 10_000]);
  expect(delays.at(-1)).toBe(LIMITS.maxDelayMs);
  expect(run.lifecycle.child.state).toBe("starting");
});

test("missed heartbeats bring TERM, then KILL, then a new worker", () => {
  const run = driver();
  run.comeUp(7);
  for (let beat = 0; beat < LIMITS.missedBeats; beat++) expect(run.send({ type: "beat" })).toEqual([{ type: "ping" }]);
  expect(run.send({ type: "beat" })).toEqual([{ type: "signal", pid: 7, signal: "SIGTERM" }]);
  run.now += LIMITS.hungGraceMs;
  expect(run.send({ type: "due" })).toEqual([{ type: "signal", pid: 7, signal: "SIGKILL" }]);
  expect(run.send({ type: "exited", reason: "killed" })).toEqual([{ type: "launch" }]);
  expect(run.lifecycle.lastFailure).toBe("it stopped answering");
});

test("a sleep of the computer is not a missed heartbeat", () => {
  const run = driver();
  run.comeUp();
  run.send({ type: "beat" });
  run.now += 8 * 3_600_000;
  expect([...run.send({ type: "beat" }), ...run.send({ type: "due" })]).toEqual([{ type: "ping" }]);
});

test("a worker whose work went away while it started is stopped once its pid is known", () => {
  const run = driver();
  expect(run.send({ type: "want", wanted: false })).toEqual([]);
  expect(run.send({ type: "launched", pid: 9 })).toEqual([{ type: "signal", pid: 9, signal: "SIGTERM" }]);
  expect(run.send({ type: "exited", reason: "stopped" })).toEqual([]);
  expect(run.lifecycle).toMatchObject({ child: { state: "stopped" }, restarts: 0 });
});

test("whatever happens, one process runs at most, and a wanted worker is never left stopped", () => {
  const kinds = fc.constantFrom("want", "unwant", "restart", "launched", "ready", "beat", "answered", "due", "exited");
  fc.assert(
    fc.property(fc.array(fc.tuple(kinds, fc.nat(20_000)), { maxLength: 200 }), (script) => {
      let [lifecycle, now, alive] = [INITIAL, 0, false];
      for (const [kind, elapsed] of script) {
        now += elapsed;
        const unborn = lifecycle.child.state === "starting" && lifecycle.child.pid === undefined;
        if (kind === "exited" || (kind === "due" && unborn && now >= dueAt(lifecycle.child))) alive = false;
        const event = kind.endsWith("want")
          ? { type: "want", wanted: kind === "want" }
          : { type: kind, pid: 5, build: "b", reason: "r" };
        const [next, effects] = step(lifecycle, event as Parameters<typeof step>[1], now);
        lifecycle = next;
        if (effects.some(({ type }) => type === "launch")) {
          expect(alive).toBe(false);
          alive = true;
        }
        expect(lifecycle.wanted && lifecycle.child.state === "stopped").toBe(false);
        if (lifecycle.child.state === "waiting")
          expect(lifecycle.child.retryAt - now).toBeLessThanOrEqual(LIMITS.maxDelayMs);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
