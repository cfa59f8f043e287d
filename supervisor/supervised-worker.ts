import { ask, type Client, connectTo } from "../ipc/client.ts";
import { listeningPid, listeningProcess } from "../ipc/pidfile.ts";
import type { Service, WorkerName } from "../ipc/services.ts";
import type { WorkerHealth } from "../ipc/supervisor.ts";
import { buildName } from "../platform/build.ts";
import { messageOf } from "../platform/errors.ts";
import type { Log } from "../platform/log.ts";
import { reapGroups } from "../platform/process-group.ts";
import { askToEnd, endProcess, isAlive, signalProcess } from "../platform/processes.ts";
import { type BundleOptions, spawnDetached } from "../platform/spawn-bundle.ts";
import { DeadlineError, pollFor, sleep } from "../platform/time.ts";
import { dueAt, type Effect, INITIAL, LIMITS, type LifecycleEvent, step } from "./lifecycle.ts";

/** Left alone, glibc raises this limit after a burst and then keeps what the burst took. */
const GIVE_MEMORY_BACK = { MALLOC_TRIM_THRESHOLD_: "131072" };
/** A small young generation keeps a worker's memory low after a burst. Sync's scans need the room. */
const OPTIONS: Partial<Record<WorkerName, BundleOptions>> = {
  device: { nodeFlags: ["--max-semi-space-size=2"], tuning: GIVE_MEMORY_BACK },
  sync: { tuning: GIVE_MEMORY_BACK },
};
const CONNECT_EVERY_MS = 5;
const RETIRE_MS = 5000;

/** Carries out what the lifecycle decides for one worker, and reports back what becomes of the process. */
export class SupervisedWorker {
  private lifecycle = INITIAL;
  private client?: Client<Service>;
  private timer?: NodeJS.Timeout;
  /** Counts launches, so that news of an earlier process is not taken for the present one. */
  private launches = 0;
  private abandoned = false;

  constructor(
    readonly name: WorkerName,
    private readonly log: Log,
  ) {}

  get health(): WorkerHealth {
    const { child, restarts, lastFailure } = this.lifecycle;
    const pid = "pid" in child ? child.pid : undefined;
    return {
      state: child.state,
      pid,
      build: child.state === "running" ? child.build : undefined,
      restarts,
      lastFailure,
    };
  }

  /** Whether the worker is neither on its way up nor on its way down. */
  get settled(): boolean {
    return !["starting", "stopping"].includes(this.lifecycle.child.state);
  }

  /** Leaves the worker as it is, for another supervisor to adopt. */
  abandon(): void {
    this.abandoned = true;
  }

  handle(event: LifecycleEvent): void {
    if (this.abandoned) return;
    const before = this.lifecycle;
    const [next, effects] = step(before, event, performance.now());
    this.lifecycle = next;
    if (event.type === "exited" && next.restarts > before.restarts)
      this.log.warn(`restarting ${this.name}: ${next.lastFailure}`);
    clearTimeout(this.timer);
    const due = dueAt(next.child);
    if (due !== undefined) this.timer = setTimeout(() => this.handle({ type: "due" }), due - performance.now() + 1);
    for (const effect of effects) this.carryOut(effect);
  }

  private carryOut(effect: Effect): void {
    if (effect.type === "signal" && effect.signal === "SIGTERM") askToEnd(effect.pid);
    else if (effect.type === "signal") signalProcess(effect.pid, effect.signal);
    else if (effect.type === "launch") void this.launch();
    else this.client?.api.hello().then(() => this.handle({ type: "answered" }), ignore);
  }

  private async launch(): Promise<void> {
    const launch = ++this.launches;
    const report = (event: LifecycleEvent): void => {
      if (launch === this.launches) this.handle(event);
    };
    report({ type: "exited", reason: await this.follow(report).catch(messageOf) });
  }

  /** Adopts or spawns the worker and stays with it until it is gone. Gives the reason. */
  private async follow(report: (event: LifecycleEvent) => void): Promise<string> {
    await this.retireOtherBuild();
    let ending: string | undefined;
    let pid = await listeningPid(this.name);
    if (pid !== undefined) report({ type: "launched", pid });
    let hello = await this.greet().catch(async (error: unknown) => {
      if (pid === undefined || !(error instanceof DeadlineError)) throw error;
      await endProcess(pid, LIMITS.hungGraceMs);
      return undefined;
    });
    if (this.abandoned) return "it was handed over";
    if (!hello && this.lifecycle.child.state === "starting") {
      const child = spawnDetached(`workers/${this.name}/main`, this.name, OPTIONS[this.name]);
      child.once("error", (error) => {
        ending = `it could not be started: ${error.message}`;
      });
      child.once("exit", (code, signal) => {
        ending = signal ? `it was killed by ${signal}` : `it exited with code ${code}`;
      });
      pid = child.pid;
      if (pid !== undefined) report({ type: "launched", pid });
      while (!hello && ending === undefined) {
        await sleep(CONNECT_EVERY_MS);
        hello = await this.greet();
      }
    }
    if (hello) {
      report({ type: "ready", pid: hello.pid, build: hello.build });
      await this.client?.closed;
    }
    // The socket closes a moment before the process is gone. One that lives on is adopted again, children and all.
    const last = hello?.pid ?? pid;
    if (last === undefined || (await pollFor(() => !isAlive(last), 500, 1))) reapGroups(this.name);
    await sleep(0);
    return ending ?? "it ended";
  }

  /** A dying process still accepts connections for a moment, so only an answer shows that a worker is there. */
  private async greet(): Promise<ReturnType<Service["hello"]> | undefined> {
    this.client = await connectTo(this.name);
    return this.client?.api.hello().catch(ignore);
  }

  /** A supervisor brings its workers to its own build, but for the one that judges whether that build may stay. */
  private async retireOtherBuild(): Promise<void> {
    const running = await listeningProcess(this.name);
    if (!running || running.build === buildName() || this.name === "upgrade") return;
    this.log.info(`replacing the ${this.name} worker of build ${running.build}`);
    const draining = await ask(this.name, (api) => api.retire(), RETIRE_MS).catch(ignore);
    if (!draining) await endProcess(running.pid, draining === false ? LIMITS.graceMs : LIMITS.hungGraceMs);
  }
}

function ignore(): undefined {
  return undefined;
}
