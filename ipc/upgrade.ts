import type { Worker, WorkerStatus } from "./services.ts";

export type UpgradeStatus = WorkerStatus;

export type UpgradeWorker = Worker<UpgradeStatus>;
