import type { PairingStatus } from "../../ipc/sync.ts";
import type { Log } from "../../platform/log.ts";
import type { Connection } from "../../protocol/connection.ts";
import type { SyncCommand, SyncOutcome } from "../../protocol/sync-commands.ts";
import { storedPairingStatus } from "../../state/pairing-status.ts";
import type { Pairing } from "../../state/sync.ts";
import type { SyncEngine } from "./engine.ts";
import { FolderSync } from "./folder-sync.ts";
import { GitBridge } from "./git/bridge.ts";
import { HubWorkspace } from "./hub-workspace.ts";
import type { Mirrors, PortSource } from "./ports/mirrors.ts";
import type { PortOffer } from "./ports/plan.ts";
import { Reporter } from "./reporter.ts";
import { SandboxWorkspace } from "./sandbox-workspace.ts";
import type { Workspace } from "./workspace.ts";

export interface PairingHost {
  log: Log;
  mirrors: Mirrors;
  /** Runs what the hub asked of a pairing. */
  onCommand(served: ServedPairing, command: SyncCommand): Promise<SyncOutcome>;
}

/** Serves one pairing. Its files, ports, git and report each go on when another fails. */
export class ServedPairing {
  readonly reporter: Reporter;
  readonly bridge?: GitBridge;
  private readonly workspace: Workspace;
  private readonly files: FolderSync;
  private listed: Pick<PortOffer, "ports" | "sharesLoopback"> = { ports: [], sharesLoopback: false };

  constructor(
    public pairing: Pairing,
    private readonly host: PairingHost,
  ) {
    const log = host.log.child({ pairing: pairing.sandboxId });
    this.reporter = new Reporter({ pairing, route: () => this.workspace.route, status: () => this.status(), log });
    this.files = new FolderSync(log, () => {
      this.reporter.changed();
      this.bridge?.filesChanged();
    });
    this.bridge =
      pairing.folder &&
      new GitBridge({
        folder: pairing.folder.path,
        uploadPack: (repository, local) => this.workspace.uploadPack(repository, local),
        log,
        onChange: () => this.reporter.changed(),
      });
    this.workspace = new (pairing.towline ? HubWorkspace : SandboxWorkspace)(
      pairing,
      {
        onConnection: (connection) => this.connectionChanged(connection),
        onPorts: (ports, sharesLoopback) => this.list({ ports, sharesLoopback }),
        onRepositories: (repositories) => this.bridge?.setRepositories(repositories),
        onCommand: (command) => host.onCommand(this, command),
      },
      log,
    );
  }

  /** Takes the stored pairing as it is now, and returns once its switches apply to the files. */
  configure(pairing: Pairing): Promise<void> {
    this.pairing = pairing;
    this.bridge?.setPaused(Boolean(pairing.switches.paused));
    return this.files.configure(this.isRevoked ? undefined : pairing);
  }

  get isRevoked(): boolean {
    return this.workspace.connection.state === "refused";
  }

  engine(): SyncEngine {
    if (this.files.engine) return this.files.engine;
    if (!this.pairing.folder) throw new Error("This pairing is for ports alone, and syncs no files.");
    if (this.isRevoked) throw new Error("The hub has revoked this pairing. Pair again with: towline sync setup");
    throw new Error(`File sync is not running (${this.files.fault ?? "it is starting"}). See: towline doctor`);
  }

  portSource(): PortSource {
    const { sandboxId, switches } = this.pairing;
    return {
      sandboxId,
      ...this.listed,
      off: Boolean(switches.mirrorOff),
      ignored: Object.keys(switches.ignoredPorts).map(Number),
      forward: (port, local) => this.workspace.forward(port, local),
    };
  }

  status(): PairingStatus {
    return {
      ...storedPairingStatus(this.pairing),
      connection: this.workspace.connection,
      files: this.files.engine?.status(),
      fault: this.files.fault,
      ports: this.host.mirrors.portsOf(this.pairing.sandboxId),
      repositories: this.bridge?.status() ?? [],
    };
  }

  stop(): void {
    this.reporter.stop();
    this.workspace.stop();
    this.bridge?.stop();
    void this.files.configure(undefined);
  }

  private connectionChanged({ state }: Connection): void {
    if (state === "open") return void this.reporter.send();
    this.list({ ports: [], sharesLoopback: false });
    this.bridge?.setRepositories([]);
    if (state === "refused") void this.files.configure(undefined);
  }

  private list(listed: ServedPairing["listed"]): void {
    this.listed = listed;
    void this.host.mirrors.reconcile();
  }
}
