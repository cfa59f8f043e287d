import type { Worker, WorkerStatus } from "./services.ts";

export type SyncStatus = WorkerStatus;

export type SyncWorker = Worker<SyncStatus>;
