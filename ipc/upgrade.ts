import type { Worker, WorkerStatus } from "./services.ts";

export interface UpgradeProgress {
  job: string;
  /** A sentence for each step so far. */
  steps: string[];
  /** How far the download is, while that is the step. */
  percent?: number;
}

export interface UpgradeStatus extends WorkerStatus {
  progress?: UpgradeProgress;
}

export type UpgradeWorker = Worker<UpgradeStatus>;
