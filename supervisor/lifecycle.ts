// What to do about one worker, as a pure function of its state, an event and the time.

export type Child =
  | { state: "stopped" }
  /** The pid is unknown until a running worker has been found or a new one spawned. */
  | { state: "starting"; pid?: number; readyBy: number }
  | { state: "running"; pid: number; build: string; since: number; missedBeats: number }
  | { state: "stopping"; pid: number; killAt: number; failure?: Failure }
  | { state: "waiting"; retryAt: number };

interface Failure {
  reason: string;
  /** How long the worker had been serving; absent when it never got that far. */
  servedMs?: number;
}

export interface Lifecycle {
  child: Child;
  wanted: boolean;
  /** Grows with each failure in a row, and sets the delay before the next start. */
  strikes: number;
  restarts: number;
  lastFailure?: string;
}

export type LifecycleEvent =
  | { type: "want"; wanted: boolean }
  | { type: "restart" }
  | { type: "launched"; pid: number }
  | { type: "ready"; pid: number; build: string }
  | { type: "beat" }
  | { type: "answered" }
  | { type: "due" }
  | { type: "exited"; reason: string };

export type Effect =
  { type: "launch" } | { type: "ping" } | { type: "signal"; pid: number; signal: "SIGTERM" | "SIGKILL" };

export const LIMITS = {
  readyMs: 30_000,
  missedBeats: 8,
  /** Between the request to stop and the kill. */
  graceMs: 4000,
  /** A worker that misses its heartbeats will not handle a signal either. */
  hungGraceMs: 100,
  /** Serving this long wipes out earlier strikes. */
  steadyMs: 5000,
  delayPerStrikeMs: 20,
  maxDelayMs: 10_000,
} as const;

export const INITIAL: Lifecycle = { child: { state: "stopped" }, wanted: false, strikes: 0, restarts: 0 };

type Step = [Lifecycle, Effect[]];

export function step(current: Lifecycle, event: LifecycleEvent, now: number): Step {
  const [reacted, effects] = react(current, event, now);
  const [next, more] = pursueWanted(reacted, now);
  return [next, [...effects, ...more]];
}

/** When the next `due` event is owed. */
export function dueAt(child: Child): number | undefined {
  if (child.state === "starting") return child.readyBy;
  if (child.state === "stopping") return child.killAt;
  return child.state === "waiting" ? child.retryAt : undefined;
}

function react(current: Lifecycle, event: LifecycleEvent, now: number): Step {
  const { child } = current;
  const become = (next: Child, ...effects: Effect[]): Step => [{ ...current, child: next }, effects];
  switch (event.type) {
    case "want":
      return [{ ...current, wanted: event.wanted }, []];
    case "restart":
      if (child.state === "running")
        return stop({ ...current, strikes: 0, restarts: current.restarts + 1 }, child.pid, now);
      return child.state === "waiting" ? [{ ...current, strikes: 0, child: { state: "stopped" } }, []] : [current, []];
    case "launched":
      return child.state === "starting" ? become({ ...child, pid: event.pid }) : [current, []];
    case "ready":
      if (child.state !== "starting") return [current, []];
      return become({ state: "running", pid: event.pid, build: event.build, since: now, missedBeats: 0 });
    case "beat":
      if (child.state !== "running") return [current, []];
      if (child.missedBeats < LIMITS.missedBeats)
        return become({ ...child, missedBeats: child.missedBeats + 1 }, { type: "ping" });
      return stop(current, child.pid, now, { reason: "it stopped answering", servedMs: now - child.since });
    case "answered":
      return child.state === "running" ? become({ ...child, missedBeats: 0 }) : [current, []];
    case "due":
      return now >= (dueAt(child) ?? Number.POSITIVE_INFINITY) ? overdue(current, now) : [current, []];
    case "exited":
      if (child.state === "running") return fail(current, { reason: event.reason, servedMs: now - child.since }, now);
      if (child.state === "starting") return fail(current, { reason: event.reason }, now);
      if (child.state !== "stopping") return [current, []];
      return child.failure ? fail(current, child.failure, now) : become({ state: "stopped" });
  }
}

function overdue(current: Lifecycle, now: number): Step {
  const { child } = current;
  if (child.state === "stopping") {
    return [
      { ...current, child: { ...child, killAt: now + LIMITS.graceMs } },
      [{ type: "signal", pid: child.pid, signal: "SIGKILL" }],
    ];
  }
  if (child.state !== "starting") return [{ ...current, child: { state: "stopped" } }, []];
  const failure = { reason: "it did not get ready" };
  return child.pid === undefined ? fail(current, failure, now) : stop(current, child.pid, now, failure);
}

function stop(current: Lifecycle, pid: number, now: number, failure?: Failure): Step {
  const killAt = now + (failure ? LIMITS.hungGraceMs : LIMITS.graceMs);
  return [
    { ...current, child: { state: "stopping", pid, killAt, failure } },
    [{ type: "signal", pid, signal: "SIGTERM" }],
  ];
}

/** The first failure costs no delay. A worker that never gets ready backs off fast; one that serves, slowly. */
function fail(current: Lifecycle, { reason, servedMs }: Failure, now: number): Step {
  const earlier = (servedMs ?? 0) >= LIMITS.steadyMs ? 0 : current.strikes;
  const delay = Math.min(LIMITS.maxDelayMs, earlier * LIMITS.delayPerStrikeMs);
  const strikes = Math.min(LIMITS.maxDelayMs, servedMs === undefined ? 2 * earlier + 5 : earlier + 1);
  const child: Child = delay === 0 ? { state: "stopped" } : { state: "waiting", retryAt: now + delay };
  return [{ ...current, child, strikes, restarts: current.restarts + 1, lastFailure: reason }, []];
}

function pursueWanted(current: Lifecycle, now: number): Step {
  const { child, wanted } = current;
  if (wanted) {
    if (child.state !== "stopped") return [current, []];
    return [{ ...current, child: { state: "starting", readyBy: now + LIMITS.readyMs } }, [{ type: "launch" }]];
  }
  if (child.state === "waiting") return [{ ...current, child: { state: "stopped" } }, []];
  if ((child.state === "running" || child.state === "starting") && child.pid !== undefined)
    return stop(current, child.pid, now);
  return [current, []];
}
