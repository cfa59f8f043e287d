import type { Connection, Problem } from "../../protocol/connection.ts";

/** How one worker's status is shown. A section loads nothing heavy: `status` must cost little more than starting Node. */
export interface Section<Status> {
  /** The status of a worker that has nothing to serve. */
  empty: Status;
  /** Its part of `status --json`. */
  json(status: Status, agent: AgentFacts): unknown;
  /** Its part of the screen. Pass names from elsewhere through `printable`. */
  lines(status: Status): string[];
  /** A few words for the one-line summary. */
  summary(status: Status): string | undefined;
  /** What is wrong, beyond the problems that the worker named itself. */
  problems(status: Status): Problem[];
}

export interface AgentFacts {
  running: boolean;
  pid?: number;
  /** The build that a restart would run. */
  installed: string;
  /** The build that the supervisor runs. */
  build?: string;
}

/** A hub connection in words. Without a process to vouch for it, it never reads as connected. */
export function describeConnection(connection: Connection | undefined, disabled: boolean | undefined): string {
  if (disabled) return "DISABLED (undo with: towline enable)";
  if (!connection) return "linked, NOT connected (its worker is not running)";
  if (connection.state === "open") return "connected";
  if (connection.state === "refused") return `NOT connected (${connection.problem})`;
  return `NOT connected (retrying${connection.problem ? `: ${connection.problem}` : ""})`;
}
