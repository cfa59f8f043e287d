// A supervisor that has handed over stays until the trial is decided, so that old code is left to undo it should the
// upgrade worker die.
import type { ChildProcess } from "node:child_process";
import { killProcess, restoreSupervisor } from "../ipc/handover.ts";
import { listeningPid } from "../ipc/pidfile.ts";
import type { Handover } from "../ipc/supervisor.ts";
import { ownProgram, readInstallation } from "../platform/installation.ts";
import type { Log } from "../platform/log.ts";
import { endProcess, isAlive } from "../platform/processes.ts";
import { spawnDetached } from "../platform/spawn-bundle.ts";
import { pollFor, sleep } from "../platform/time.ts";
import { WORKLOAD } from "../state/workload.ts";

/** What started this process: a service manager, a terminal or container that waits for it, or nothing that cares. */
export type Parent = "manager" | "foreground" | "none";

/** Not 0, so that the manager runs the launcher again. */
export const RELAUNCH = 75;
const STOP_GRACE_MS = 5000;
const WATCH_MS = 1000;

export class Standby {
  readonly successor: ChildProcess;
  private decided = false;
  private stopping = false;

  constructor(
    private readonly handover: Handover,
    private readonly parent: Parent,
    private readonly log: Log,
  ) {
    log.info(`handing over to ${handover.program.build}`);
    this.successor = spawnDetached("supervisor/main", "supervisor", { program: handover.program });
    this.successor.on("error", (error) => log.error({ err: error }, "the new supervisor could not be started"));
    void this.watch();
  }

  dismiss(): void {
    this.decided = true;
  }

  /** Whoever signals this process still takes it for the supervisor, and means the agent to stop. */
  async stop(): Promise<void> {
    this.stopping = true;
    const pids = new Set([await listeningPid("supervisor"), this.trialPid]);
    await Promise.all([...pids].map((pid) => pid && endProcess(pid, STOP_GRACE_MS)));
  }

  private get trialPid(): number | undefined {
    return this.successor.exitCode === null && this.successor.signalCode === null ? this.successor.pid : undefined;
  }

  private async watch(): Promise<void> {
    const { program, judge, limitMs } = this.handover;
    if (!(await pollFor(() => this.decided || !isAlive(judge), limitMs))) await killProcess(judge);
    if (!this.decided && !this.stopping) {
      const committed = readInstallation().current?.build === program.build;
      this.log.warn(
        `the upgrade worker died; ${committed ? "its commit stands" : `going back to ${ownProgram.build}`}`,
      );
      await restoreSupervisor(committed ? program : ownProgram, this.trialPid);
    }
    // A container ends with its first process, so that one stays for as long as the agent does.
    while (this.parent === "foreground" && (await pollFor(isAgentThere, 3 * WATCH_MS))) await sleep(WATCH_MS);
    if (this.stopping) return;
    process.exit(this.parent !== "none" && Object.values(WORKLOAD).some((hasWork) => hasWork()) ? RELAUNCH : 0);
  }
}

async function isAgentThere(): Promise<boolean> {
  return Boolean((await listeningPid("supervisor")) ?? (await listeningPid("upgrade")));
}
