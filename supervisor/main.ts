import { constants } from "node:os";
import { killSupervisor, STANDBY_PREFIX } from "../ipc/handover.ts";
import { claimedNames, listeningPid } from "../ipc/pidfile.ts";
import { type Claim, claimSocket, serve } from "../ipc/server.ts";
import { WORKER_NAMES, type WorkerName } from "../ipc/services.ts";
import type { Handover, SupervisorStatus } from "../ipc/supervisor.ts";
import { buildName } from "../platform/build.ts";
import { installedProgram, ownProgram } from "../platform/installation.ts";
import { startLog } from "../platform/log.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { pollFor, tunable } from "../platform/time.ts";
import { WORKLOAD } from "../state/workload.ts";
import { removeEntry } from "./login-entry/entry.ts";
import { type Parent, RELAUNCH, Standby } from "./standby.ts";
import { SupervisedWorker } from "./supervised-worker.ts";

const BEAT_MS = tunable("TOWLINE_WORKER_BEAT_MS", 1000);
/** The CLI asks for a reconcile after each change; this catches changes made by other means. */
const RECONCILE_MS = 3000;
const SETTLE_MS = 8000;

const PARENT: Parent = process.argv.includes("--login")
  ? "manager"
  : process.argv.includes("--foreground")
    ? "foreground"
    : "none";

const log = startLog("supervisor");
const workers = WORKER_NAMES.map((name) => new SupervisedWorker(name, log));
let leaving = false;
let standby: Standby | undefined;

function status(): SupervisorStatus {
  const health = Object.fromEntries(workers.map((worker) => [worker.name, worker.health]));
  return { pid: process.pid, build: buildName(), workers: health as SupervisorStatus["workers"] };
}

async function settled(): Promise<SupervisorStatus> {
  await pollFor(() => workers.every((worker) => worker.settled), SETTLE_MS, 5);
  return status();
}

async function reconcile(): Promise<SupervisorStatus> {
  for (const worker of workers) worker.handle({ type: "want", wanted: !leaving && WORKLOAD[worker.name]() });
  const result = await settled();
  // The caller gets its answer first.
  setTimeout(exitIfIdle, 20);
  return result;
}

function isIdle(): boolean {
  return !leaving && workers.every((worker) => worker.health.state === "stopped" && !WORKLOAD[worker.name]());
}

async function exitIfIdle(): Promise<void> {
  if (isIdle()) await removeEntry().catch((error: unknown) => log.warn({ err: error }, "the login entry stays"));
  if (!isIdle()) return;
  log.info("nothing is left to serve");
  process.exit(0);
}

function restart(name: WorkerName): Promise<SupervisorStatus> {
  workers.find((worker) => worker.name === name)?.handle({ type: "restart" });
  return settled();
}

async function handOver(claim: Claim, handover: Handover): Promise<number | undefined> {
  await claimSocket(STANDBY_PREFIX + process.pid, (socket) => {
    socket.on("error", () => socket.destroy()).once("data", () => standby?.dismiss());
  });
  if (leaving) throw new Error("The agent is stopping.");
  leaving = true;
  for (const worker of workers) worker.abandon();
  claim.release();
  standby = new Standby(handover, PARENT, log);
  return standby.successor.pid;
}

/** Never 0: a service manager must start again what it did not stop. */
async function leave(signal: NodeJS.Signals): Promise<void> {
  leaving = true;
  log.info(`stopping on ${signal}`);
  await (standby?.stop() ?? reconcile());
  process.exit(128 + constants.signals[signal]);
}

/** Only the manager's own supervisor is restarted after a crash, so it takes the place of any other, between upgrades. */
async function displaceRival(): Promise<void> {
  const standing = claimedNames().filter((name) => name.startsWith(STANDBY_PREFIX));
  const [rival, ...standbys] = await Promise.all(["supervisor", ...standing].map(listeningPid));
  if (!rival && !standbys.some(Boolean)) return;
  // A commit may have come since the launcher chose this build.
  if (WORKLOAD.upgrade() || installedProgram().build !== ownProgram.build) process.exit(RELAUNCH);
  if (rival) await killSupervisor(rival);
}

async function main(): Promise<void> {
  refuseRoot();
  if (PARENT === "manager") await displaceRival();
  const won = await serve("supervisor", async (claim) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, leave);
    // A worker that outlived the last supervisor is adopted even when its work is gone, so that it can be stopped.
    for (const worker of workers) if (await listeningPid(worker.name)) worker.handle({ type: "want", wanted: true });
    return {
      status,
      reconcile,
      restart,
      program: () => ownProgram,
      handOver: (handover) => handOver(claim, handover),
    };
  });
  if (!won) process.exit(0);
  log.info(`started ${buildName()}`);
  setInterval(() => {
    for (const worker of workers) worker.handle({ type: "beat" });
  }, BEAT_MS);
  setInterval(reconcile, RECONCILE_MS);
  await reconcile();
}

main().catch((error: unknown) => {
  log.fatal({ err: error }, "could not start");
  process.exit(1);
});
