import { forEarlierSandbox, forSandbox, machineReport } from "../../ipc/machine-report.ts";
import type { PairingStatus } from "../../ipc/sync.ts";
import type { Route } from "../../link/hub-url.ts";
import { type Answer, requestJson } from "../../link/request.ts";
import { buildName } from "../../platform/build.ts";
import { coalesce } from "../../platform/coalesce.ts";
import { messageOf } from "../../platform/errors.ts";
import { installedProgram } from "../../platform/installation.ts";
import type { Log } from "../../platform/log.ts";
import { PAIRING_ROUTES } from "../../protocol/pairing-contract.ts";
import type { MachineReport } from "../../protocol/sync-report.ts";
import { SYNC_HEADER } from "../../protocol/wire.ts";
import type { Pairing } from "../../state/sync.ts";

/** Upstream's pace, by which a sandbox judges that the machine is there. A Towline hub judges by the socket. */
const SANDBOX_EVERY_MS = 15_000;
const HUB_EVERY_MS = 120_000;
const CHANGE_MS = 300;
const MAX_LISTED = 200;

export interface ReporterOptions {
  pairing: Pick<Pairing, "token" | "towline">;
  route(): Route | undefined;
  status(): PairingStatus;
  log: Pick<Log, "debug">;
}

/** Tells one hub how its own pairing stands, soon after each change and now and then besides. */
export class Reporter {
  private readonly regular: NodeJS.Timeout;
  private soon?: NodeJS.Timeout;
  private readonly stopped = new AbortController();

  constructor(private readonly options: ReporterOptions) {
    this.regular = setInterval(this.send, options.pairing.towline ? HUB_EVERY_MS : SANDBOX_EVERY_MS).unref();
  }

  readonly send = coalesce(() => this.post());

  changed(): void {
    if (!this.stopped.signal.aborted) this.soon ??= setTimeout(this.send, CHANGE_MS).unref();
  }

  stop(): void {
    this.stopped.abort();
    clearInterval(this.regular);
    clearTimeout(this.soon);
  }

  private async post(): Promise<void> {
    clearTimeout(this.soon);
    this.soon = undefined;
    const route = this.options.route();
    if (!route) return;
    const send = (json: MachineReport): Promise<Answer> =>
      requestJson(route, PAIRING_ROUTES.report, {
        method: "POST",
        headers: { [SYNC_HEADER]: this.options.pairing.token },
        json,
        signal: this.stopped.signal,
      });
    try {
      const report = reportForHub(this.options.status());
      const { status } = await send(this.options.pairing.towline ? report : forSandbox(report));
      if (status === 400 && !this.options.pairing.towline) await send(forEarlierSandbox(report));
      // A sandbox that has no such route will not grow one.
      if (status === 404 && !this.options.pairing.towline) this.stop();
    } catch (error) {
      this.options.log.debug(`the report was not taken: ${messageOf(error)}`);
    }
  }
}

function reportForHub(status: PairingStatus): MachineReport {
  const installed = installedProgram().build;
  const agent = { running: true, pid: process.pid, installed, build: buildName(), lastTickAt: Date.now() };
  const report = machineReport([status], agent);
  const pairings = report.pairings.map(({ files, ...pairing }) => ({
    ...pairing,
    files: files && {
      ...files,
      conflicts: files.conflicts.slice(0, MAX_LISTED),
      problems: files.problems.slice(0, MAX_LISTED),
    },
  }));
  return { ...report, pairings };
}
