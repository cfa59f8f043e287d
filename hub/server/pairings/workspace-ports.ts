import { networkInterfaces } from "node:os";
import { isLocalhost } from "../../../platform/listeners.ts";
import type { Log } from "../../../platform/log.ts";
import { lsofListeners } from "../../../platform/lsof.ts";
import { isMirroredPort } from "../../../platform/mirrored-ports.ts";
import { isWithin } from "../../../platform/paths.ts";
import { sleep, tunable } from "../../../platform/time.ts";
import { MAX_PORTS, type WorkspacePort } from "../../../protocol/pairing-contract.ts";
import type { HubOptions } from "../hub.ts";
import { LiveList } from "./live-list.ts";
import { type FoundListener, ListenerScanner } from "./workspace-listeners.ts";

const POLL_MS = tunable("TOWLINE_PORT_POLL_MS", process.platform === "linux" ? 750 : 2000);

/** The ports that pairings may reach: those of processes that work in the workspace, and those given to `--expose`. */
export class WorkspacePorts extends LiveList<WorkspacePort> {
  private readonly scanner = new ListenerScanner(
    (listener) => this.isInWorkspace(listener),
    (port) => this.options.expose?.includes(port) ?? false,
  );
  private listeners?: FoundListener[];
  private polling?: AbortController;

  constructor(
    private readonly options: Pick<HubOptions, "workspace" | "expose">,
    private readonly log: Pick<Log, "warn">,
  ) {
    super();
  }

  async current(): Promise<WorkspacePort[]> {
    if (!this.isFollowed) await this.refresh();
    return this.items;
  }

  /** A port of the list that is being kept current. */
  find(port: number): WorkspacePort | undefined {
    return this.isFollowed ? this.items.find((listed) => listed.port === port) : undefined;
  }

  protected start(): void {
    this.polling = new AbortController();
    void this.poll(this.polling.signal);
  }

  protected stop(): void {
    this.polling?.abort();
  }

  private async poll(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.refresh().catch((error: unknown) => this.log.warn({ err: error }, "cannot list the ports"));
      await sleep(POLL_MS);
    }
  }

  private async refresh(): Promise<void> {
    const listeners = process.platform === "linux" ? this.scanner.scan() : await listenersElsewhere();
    if (listeners === this.listeners) return;
    this.listeners = listeners;
    const expose = this.options.expose ?? [];
    // A published container port may have no listener at all.
    const ports = new Map<number, WorkspacePort>(expose.map((port) => [port, { port, host: "127.0.0.1" }]));
    const wanted = listeners.filter((listener) => this.isInWorkspace(listener) || expose.includes(listener.port));
    const rank = (listener: FoundListener): number =>
      (this.isInWorkspace(listener) ? 2 : 0) + (isLocalhost(dialAddress(listener.address)) ? 1 : 0);
    for (const { port, address, command } of wanted.toSorted((a, b) => rank(a) - rank(b)))
      ports.set(port, { port, host: dialAddress(address), command });
    for (const { pid, port } of listeners) if (pid === process.pid) ports.delete(port);
    this.publish([...ports.values()].sort((a, b) => a.port - b.port).slice(0, MAX_PORTS));
  }

  private isInWorkspace({ cwd }: { cwd?: string }): boolean {
    const { workspace } = this.options;
    return workspace !== undefined && cwd !== undefined && isWithin(workspace, cwd);
  }
}

async function listenersElsewhere(): Promise<FoundListener[]> {
  if (process.platform === "win32") return [];
  return (await lsofListeners()).filter(({ address, port }) => !(isLocalhost(address) && isMirroredPort(port)));
}

/** Where a server that bound this address answers. A container often has `::` and no `::1`. */
function dialAddress(bound: string): string {
  if (bound === "0.0.0.0") return "127.0.0.1";
  const mapped = /^::ffff:(\w+):(\w+)$/.exec(bound);
  if (mapped)
    return Buffer.from(
      mapped
        .slice(1)
        .map((half) => half.padStart(4, "0"))
        .join(""),
      "hex",
    ).join(".");
  if (bound !== "::") return bound;
  return Object.values(networkInterfaces()).some((list) => list?.some(({ address }) => address === "::1"))
    ? "::1"
    : "127.0.0.1";
}
