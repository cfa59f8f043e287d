// How a pairing reaches its workspace's ports and repositories. What stands above this is the same for every hub.
import type { Socket } from "node:net";
import type { Route } from "../../link/hub-url.ts";
import type { Connection } from "../../protocol/connection.ts";
import type { WorkspacePort, WorkspaceRepository } from "../../protocol/pairing-contract.ts";
import type { SyncCommand, SyncOutcome } from "../../protocol/sync-commands.ts";

export interface Workspace {
  readonly connection: Connection;
  /** An address that has been vouched for, while connected. */
  readonly route: Route | undefined;
  /** Joins a paused, half-open socket to a listed port. After a rejection the socket is the caller's to close. */
  forward(port: number, local: Socket): Promise<void>;
  /** Joins one to `git upload-pack` in a listed repository. */
  uploadPack(repository: string, local: Socket): Promise<void>;
  stop(): void;
}

/** What a workspace tells its pairing. Each list is whole, and what it holds is untrusted. */
export interface WorkspaceEvents {
  onConnection(connection: Connection): void;
  /** `sharesLoopback`: the workspace's localhost is this computer's. */
  onPorts(ports: WorkspacePort[], sharesLoopback: boolean): void;
  onRepositories(repositories: WorkspaceRepository[]): void;
  onCommand(command: SyncCommand): Promise<SyncOutcome>;
}
