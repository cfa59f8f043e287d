import type { Program } from "../platform/installation.ts";
import type { Service, WorkerName } from "./services.ts";

export interface WorkerHealth {
  /** `stopped` means that the worker has nothing to serve. */
  state: "stopped" | "starting" | "running" | "stopping" | "waiting";
  pid?: number;
  build?: string;
  restarts: number;
  /** Why it last had to be restarted. */
  lastFailure?: string;
}

export interface SupervisorStatus {
  pid: number;
  build: string;
  workers: Record<WorkerName, WorkerHealth>;
}

export interface Handover {
  program: Program;
  /** The pid of the process that decides the trial. If it dies, or outlasts the limit, the trial is undone. */
  judge: number;
  limitMs: number;
}

export interface Supervisor extends Service {
  status(): SupervisorStatus;
  /** Starts the workers that have something to serve and stops the others, and returns once that has happened. */
  reconcile(): Promise<SupervisorStatus>;
  restart(worker: WorkerName): Promise<SupervisorStatus>;
  program(): Program;
  /** Gives the name and the workers to a supervisor of another program, whose pid it returns, and stands by. */
  handOver(handover: Handover): Promise<number | undefined>;
}
