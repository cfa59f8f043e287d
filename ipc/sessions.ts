import type { Worker, WorkerStatus } from "./services.ts";

export type SessionsStatus = WorkerStatus;

export type SessionsWorker = Worker<SessionsStatus>;
