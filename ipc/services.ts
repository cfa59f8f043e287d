// Who listens under which name. Processes of different releases meet during an upgrade, so methods are only added.
import type { Problem } from "../protocol/connection.ts";
import type { DeviceWorker } from "./device.ts";
import type { SessionsWorker } from "./sessions.ts";
import type { Supervisor } from "./supervisor.ts";
import type { SyncWorker } from "./sync.ts";
import type { UpgradeWorker } from "./upgrade.ts";

export const IPC_VERSION = 1;

export interface Service {
  hello(): { pid: number; build: string; ipc: number };
}

/** What every worker's `status` holds, whatever else it adds. */
export interface WorkerStatus {
  problems: Problem[];
}

export interface Worker<Status extends WorkerStatus> extends Service {
  /** Reads the state files again, and returns once what they say applies. */
  reload(): void | Promise<void>;
  status(): Status | Promise<Status>;
  /** Gives up the name and exits once its running work is done. False from a worker that is simply to be stopped. */
  retire(): Promise<boolean>;
}

export interface Workers {
  device: DeviceWorker;
  sync: SyncWorker;
  sessions: SessionsWorker;
  upgrade: UpgradeWorker;
}
export type WorkerName = keyof Workers;
export const WORKER_NAMES: readonly WorkerName[] = ["device", "sync", "sessions", "upgrade"];

export interface Services extends Workers {
  supervisor: Supervisor;
  hub: Service;
}
