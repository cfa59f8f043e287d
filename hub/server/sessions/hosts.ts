import { EventEmitter } from "node:events";
import type { WebSocket } from "ws";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor } from "../../../platform/time.ts";
import type { SessionHost } from "../../../protocol/api/sessions.ts";
import { hostReportSchema } from "../../../protocol/session-host-contract.ts";
import { CAPABILITY } from "../../../protocol/wire.ts";
import type { Hub } from "../hub.ts";
import { scopesToPush } from "../machines/grants.ts";
import type { SessionDirectory } from "./directory.ts";
import { HostConnection } from "./host.ts";

/** A worker that is restarting, or has just been allowed, is waited for this long. */
const RETURN_MS = 3000;

/** The sessions workers that are connected, one for each machine. */
export class SessionHosts extends EventEmitter<{ report: [HostConnection]; removed: [session: string] }> {
  private readonly connections = new Map<string, HostConnection>();
  private readonly startedAt = performance.now();

  constructor(
    private readonly hub: Hub,
    private readonly directory: SessionDirectory,
  ) {
    super();
    hub.machines.on("granted", (machine) => void this.pushGrant(machine).catch(() => {}));
    hub.machines.on("revoked", (machine) => {
      this.connections.get(machine)?.socket.terminate();
      this.connections.delete(machine);
      directory.replace(machine, []);
    });
  }

  accept(machine: string, socket: WebSocket): void {
    const connection = new HostConnection(machine, socket);
    this.connections.get(machine)?.socket.terminate();
    this.connections.set(machine, connection);
    socket.once("close", () => {
      if (this.connections.get(machine) !== connection) return;
      this.connections.delete(machine);
      this.directory.loseSightOf(machine);
    });
    this.follow(connection).catch((error: unknown) => {
      if (socket.readyState === socket.OPEN) this.hub.log.warn(`dropping ${machine}'s sessions: ${messageOf(error)}`);
      socket.terminate();
    });
  }

  /** The connection of a worker that has reported. */
  get(machine: string): HostConnection | undefined {
    const connection = this.connections.get(machine);
    return connection?.report && connection;
  }

  /** Like `get`, but it waits a moment, and throws in words. */
  async reach(machine: string): Promise<HostConnection> {
    const expected = this.hub.machines.get(machine).online || performance.now() - this.startedAt < RETURN_MS;
    const connection = await pollFor(() => this.get(machine), expected ? RETURN_MS : 0, 5);
    if (!connection) throw new Error(this.absence(machine));
    return connection;
  }

  list(): SessionHost[] {
    return this.hub.machines.list().map(({ name: machine }) => {
      const report = this.get(machine)?.report;
      if (!report) return { machine, ready: false, problem: this.absence(machine), kinds: [], roots: [] };
      const { sessions: _, ...offer } = report;
      return { ...offer, machine };
    });
  }

  absence(machine: string): string {
    if (!this.hub.machines.get(machine).online)
      return `The machine "${machine}" is offline. On that computer, run: towline doctor`;
    return `The machine "${machine}" is not serving sessions. Its owner can allow them there with: towline device allow sessions`;
  }

  /** The grant goes down this socket too, so that it binds sessions while the device worker is away. */
  private async pushGrant(machine: string): Promise<void> {
    // Only Towline's agent has a sessions worker, and it always has a ceiling, even before its device worker has said so.
    const scopes = scopesToPush({ grant: this.hub.machines.get(machine).grant, capabilities: [CAPABILITY.ceiling] });
    await this.connections.get(machine)?.api.setScopes(scopes);
  }

  private async follow(connection: HostConnection): Promise<void> {
    const { machine } = connection;
    await this.pushGrant(machine);
    for await (const sent of await connection.api.watch()) {
      if (this.connections.get(machine) !== connection) return;
      connection.report = hostReportSchema.parse(sent);
      const { sessions } = connection.report;
      if (sessions) this.directory.replace(machine, sessions);
      else this.directory.loseSightOf(machine);
      this.hub.events.changed("session");
      this.emit("report", connection);
    }
  }
}
