import type { Socket } from "node:net";
import { abortStream } from "../../../link/byte-stream.ts";
import { coalesce } from "../../../platform/coalesce.ts";
import { tunable } from "../../../platform/time.ts";
import type { PortReport } from "../../../protocol/sync-report.ts";
import { bindLocalhost, describeHolder } from "./localhost.ts";
import { type PortOffer, planPorts } from "./plan.ts";

const BUSY_RETRY_MS = tunable("TOWLINE_BUSY_PORT_MS", 3000);
/** Looking a holder up reads the kernel's tables, which a port that stays busy for days must not cost at each retry. */
const HOLDER_MS = 300_000;

export interface PortSource extends PortOffer {
  forward(port: number, local: Socket): Promise<void>;
}

export interface MirrorOptions {
  /** The pairings that are being served, in order. */
  sources(): PortSource[];
  hubPorts(): ReadonlySet<number>;
  onChange(): void;
}

/** This computer's mirrors. There is one localhost, so all pairings share them. */
export class Mirrors {
  private rows: PortReport[] = [];
  private readonly bound = new Map<number, { sandboxId: string; close(): void }>();
  private busy = new Map<number, { heldBy: string; foundAt: number }>();
  private readonly connections = new Map<Socket, { sandboxId: string; port: number }>();
  private retry?: NodeJS.Timeout;

  constructor(private readonly options: MirrorOptions) {}

  /** Brings the mirrors in line with the sources as they are now. */
  readonly reconcile = coalesce(() => this.apply());

  portsOf(sandboxId: string): PortReport[] {
    return this.rows.filter((row) => row.sandboxId === sandboxId);
  }

  private async apply(): Promise<void> {
    const sources = this.options.sources();
    const held = new Map([...this.bound].map(([port, { sandboxId }]) => [port, sandboxId]));
    const plan = planPorts(sources, { held, hubPorts: this.options.hubPorts() });
    const wanted = new Map(plan.filter(({ state }) => state === "mirrored").map((row) => [row.port, row.sandboxId]));

    // A server may stop listening and still finish its answers, so only a switch or an unpairing cuts connections.
    for (const [socket, { sandboxId, port }] of this.connections) {
      const source = sources.find((known) => known.sandboxId === sandboxId);
      if (!source || source.off || source.ignored.includes(port)) abortStream(socket);
    }
    for (const [port, mirror] of this.bound) {
      if (wanted.get(port) === mirror.sandboxId) continue;
      this.bound.delete(port);
      mirror.close();
    }
    this.busy = new Map([...this.busy].filter(([port]) => wanted.has(port)));
    await Promise.all([...wanted].map(([port, sandboxId]) => this.bound.has(port) || this.open(port, sandboxId)));

    clearTimeout(this.retry);
    if (this.busy.size > 0) this.retry = setTimeout(this.reconcile, BUSY_RETRY_MS).unref();
    const rows = plan.map((row): PortReport => {
      const holder = ["mirrored", "held-by-sandbox"].includes(row.state) ? this.busy.get(row.port) : undefined;
      return holder ? { ...row, state: "busy", heldBy: holder.heldBy } : row;
    });
    if (JSON.stringify(rows) === JSON.stringify(this.rows)) return;
    this.rows = rows;
    this.options.onChange();
  }

  private async open(port: number, sandboxId: string): Promise<void> {
    try {
      const close = await bindLocalhost(port, (socket) => this.accept(socket, sandboxId, port));
      this.bound.set(port, { sandboxId, close });
      this.busy.delete(port);
    } catch (error) {
      const known = this.busy.get(port);
      if (known && performance.now() - known.foundAt < HOLDER_MS) return;
      this.busy.set(port, { heldBy: await describeHolder(port, error), foundAt: performance.now() });
    }
  }

  private accept(socket: Socket, sandboxId: string, port: number): void {
    this.connections.set(socket, { sandboxId, port });
    socket.on("error", () => socket.destroy()).once("close", () => this.connections.delete(socket));
    const source = this.options.sources().find((known) => known.sandboxId === sandboxId);
    if (source) source.forward(port, socket).catch(() => abortStream(socket));
    else abortStream(socket);
  }
}
