import type { CapsChange } from "../protocol/caps.ts";
import type { Connection } from "../protocol/connection.ts";
import type { Capping, Fence } from "../protocol/fleet.ts";
import type { HostedSession, SessionHostClient } from "../protocol/session-host-contract.ts";
import type { Worker, WorkerStatus } from "./services.ts";

export interface LocalSession extends HostedSession {
  /** The link that asked for it. */
  link: string;
}

export type LocalStart = Parameters<SessionHostClient["start"]>[0];

export interface SessionsStatus extends WorkerStatus {
  /** Those that have not ended. */
  sessions: LocalSession[];
  links: { sandboxId: string; connection: Connection }[];
}

export interface SessionsWorker extends Worker<SessionsStatus> {
  /** Stops a session for the machine's owner, whatever its hub may do. */
  stopSession(id: string): Promise<LocalSession>;
  /** Starts a session for the machine's owner, within a link's ceiling. That link's hub sees it when it next connects. */
  startSession(link: string, wanted: LocalStart): Promise<HostedSession>;
  limitSession(id: string, caps: CapsChange): Promise<Fence>;
  capping(): Promise<Capping>;
}
