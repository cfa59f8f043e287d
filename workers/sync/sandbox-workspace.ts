import type { Socket } from "node:net";
import type { Client, ClientChannel } from "ssh2";
import * as z from "zod";
import { redialDelay } from "../../link/backoff.ts";
import type { Route } from "../../link/hub-url.ts";
import { requestJson } from "../../link/request.ts";
import { resolveRoute } from "../../link/resolver.ts";
import { messageOf } from "../../platform/errors.ts";
import { isLoopback } from "../../platform/listeners.ts";
import type { Log } from "../../platform/log.ts";
import { pollFor, sleep, tunable } from "../../platform/time.ts";
import type { Connection } from "../../protocol/connection.ts";
import { MAX_PORTS, PAIRING_ROUTES, type WorkspacePort } from "../../protocol/pairing-contract.ts";
import { portSchema } from "../../protocol/sync-report.ts";
import { SYNC_HEADER } from "../../protocol/wire.ts";
import type { Pairing } from "../../state/sync.ts";
import { carryChannel } from "./ssh/carry.ts";
import { startCommand } from "./ssh/command.ts";
import { SshLink } from "./ssh/link.ts";
import { listRepositories, uploadPackCommand } from "./ssh/repositories.ts";
import type { Workspace, WorkspaceEvents } from "./workspace.ts";

const POLL_MS = tunable("TOWLINE_SANDBOX_POLL_MS", 3000);
/** A proxy may answer 401 by mistake; a sandbox that says it this often in a row means it. */
const REFUSALS = 3;
const RECONNECT_MS = 5000;

const mirrorableSchema = z.object({
  port: portSchema,
  host: z.string().max(64).refine(isLoopback).default("127.0.0.1"),
  forwardable: z.literal(true),
  kind: z.literal("workspace"),
  command: z.string().optional().catch(undefined),
});
const listingSchema = z.object({ ports: z.array(z.unknown()) });

/** An intentic sandbox's workspace: its lists are polled, and its byte streams are channels of one SSH connection. */
export class SandboxWorkspace implements Workspace {
  connection: Connection = { state: "connecting", since: Date.now() };
  private readonly link: SshLink;
  private readonly stopped = new AbortController();
  private ports: WorkspacePort[] = [];
  private streams = 0;
  private refusals = 0;
  private wake = new AbortController();

  constructor(
    private readonly pairing: Pairing,
    private readonly events: WorkspaceEvents,
    private readonly log: Log,
  ) {
    this.link = new SshLink({
      hub: pairing,
      compress: false,
      log,
      isIdle: () => this.streams === 0,
      onReady: (client, ended) => {
        this.wake.abort();
        if (pairing.folder) void this.followRepositories(client, ended);
      },
      onChange: () => this.judge(),
    });
    void this.followPorts();
  }

  get route(): Route | undefined {
    return this.link.route;
  }

  async forward(port: number, local: Socket): Promise<void> {
    const host = this.ports.find((listed) => listed.port === port)?.host;
    if (!host) throw new Error("the sandbox no longer lists that port");
    const client = await this.client();
    const channel = await new Promise<ClientChannel>((resolve, reject) =>
      client.forwardOut("127.0.0.1", 0, host, port, (error, opened) => (error ? reject(error) : resolve(opened))),
    );
    this.carry(channel, local);
  }

  async uploadPack(repository: string, local: Socket): Promise<void> {
    this.carry((await startCommand(await this.client(), uploadPackCommand(repository))).channel, local);
  }

  stop(): void {
    this.stopped.abort();
    this.wake.abort();
    this.link.stop();
  }

  private async client(): Promise<Client> {
    const client = await pollFor(() => this.link.client, RECONNECT_MS);
    if (!client) throw new Error("the sandbox is not connected");
    return client;
  }

  private carry(channel: ClientChannel, local: Socket): void {
    this.streams++;
    channel.once("close", () => this.streams--);
    const { client } = this.link;
    carryChannel(channel, local, () => this.link.client === client);
  }

  /** Each poll asks the resolver again, so a sandbox that comes up on this computer is used at once. */
  private async followPorts(): Promise<void> {
    const { signal } = this.stopped;
    for (let waited = 0; !signal.aborted; ) {
      this.wake = new AbortController();
      let status = 0;
      try {
        const route = await resolveRoute(this.pairing, signal);
        const answer = await requestJson(route, PAIRING_ROUTES.ports, {
          headers: { [SYNC_HEADER]: this.pairing.token },
          signal,
        });
        status = answer.status;
        const listing = listingSchema.safeParse(answer.json).data;
        if (status !== 200 || !listing) throw new Error(`the sandbox answered HTTP ${status} when asked for its ports`);
        waited = 0;
        this.list(listing.ports);
      } catch (error) {
        if (waited <= POLL_MS && !signal.aborted) this.log.info(`the ports were not listed: ${messageOf(error)}`);
      }
      this.refusals = [401, 403].includes(status) ? this.refusals + 1 : 0;
      this.judge();
      const delay = Math.max(POLL_MS, redialDelay(waited));
      waited += delay;
      await sleep(delay, this.wake.signal);
    }
  }

  private list(listed: unknown[]): void {
    const found = listed.flatMap((row) => mirrorableSchema.safeParse(row).data ?? []);
    const rows = found.map(
      ({ port, host, command }) => [port, { port, host, command: command?.slice(0, 256) }] as const,
    );
    const ports = [...new Map(rows).values()].slice(0, MAX_PORTS);
    if (JSON.stringify(ports) === JSON.stringify(this.ports)) return;
    this.ports = ports;
    if (this.connection.state === "open") this.events.onPorts(ports, false);
  }

  /** This goes on when the list of ports cannot be had. */
  private async followRepositories(client: Client, ended: AbortSignal): Promise<void> {
    for (let told = ""; !ended.aborted; await sleep(POLL_MS, ended)) {
      try {
        const repositories = await listRepositories(client);
        if (JSON.stringify(repositories) !== told) this.events.onRepositories(repositories);
        told = JSON.stringify(repositories);
      } catch (error) {
        this.log.debug(`the repositories were not listed: ${messageOf(error)}`);
      }
    }
  }

  /** Nothing travels without SSH, so that decides whether the pairing is connected. Either route can tell of a revocation. */
  private judge(): void {
    if (this.stopped.signal.aborted) return;
    const { connection: before } = this;
    const isRevoked = this.refusals >= REFUSALS;
    const revoked: Connection = {
      state: "refused",
      since: Date.now(),
      problem: "the sandbox has revoked this machine's access",
    };
    this.connection = isRevoked ? revoked : this.link.connection;
    if (this.connection.state === "refused") this.stop();
    if (this.connection.state === before.state) return;
    this.events.onConnection(this.connection);
    if (this.connection.state === "open") this.events.onPorts(this.ports, false);
  }
}
