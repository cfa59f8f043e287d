import type { Connection } from "../protocol/connection.ts";
import type { Grant } from "../protocol/scopes.ts";
import type { Worker, WorkerStatus } from "./services.ts";

export interface LinkStatus {
  sandboxId: string;
  sandboxUrl: string;
  /** This machine's name at the hub. */
  id: string;
  /** Absent when the link is disabled, or no process can vouch for it. */
  connection?: Connection;
  disabled?: boolean;
  ceiling: Grant;
  /** The ceiling, cut down by what the hub pushed. */
  effective: Grant;
}

export interface DeviceStatus extends WorkerStatus {
  links: LinkStatus[];
}

export type DeviceWorker = Worker<DeviceStatus>;
