import type { Connection } from "../protocol/connection.ts";
import type { HostedSession } from "../protocol/session-host-contract.ts";
import type { Worker, WorkerStatus } from "./services.ts";

export interface LocalSession extends HostedSession {
  /** The link that asked for it. */
  link: string;
}

export interface SessionsStatus extends WorkerStatus {
  /** Those that have not ended. */
  sessions: LocalSession[];
  links: { sandboxId: string; connection: Connection }[];
}

export interface SessionsWorker extends Worker<SessionsStatus> {
  /** Stops a session for the machine's owner, whatever its hub may do. */
  stopSession(id: string): Promise<LocalSession>;
}
