import { constants } from "node:os";
import { type Log, startLog } from "../platform/log.ts";
import { loadNetworkSettings } from "../platform/network-settings.ts";
import { reapGroups } from "../platform/process-group.ts";
import { type Claim, claimSocket, serve } from "./server.ts";
import type { Service, WorkerName, Workers } from "./services.ts";

export interface WorkerParts<Name extends WorkerName> {
  api: Omit<Workers[Name], keyof Service | "retire">;
  /** Puts the worker's work down on a signal. The supervisor kills a worker that takes more than a few seconds. */
  stop(): void | Promise<void>;
  /** For work that a successor cannot pick up: takes on no more, and returns when what is running has ended. */
  drain?(): Promise<void>;
}

/** The life of a worker process: one of its name, with the leavings of the last one cleared away first. */
export function runWorker<Name extends WorkerName>(
  name: Name,
  start: (log: Log, claim: Claim) => WorkerParts<Name> | Promise<WorkerParts<Name>>,
): void {
  const log = startLog(name);
  const served = serve<WorkerName>(name, async (claim) => {
    reapGroups(name);
    loadNetworkSettings();
    const { api, stop, drain } = await start(log, claim);
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
      process.once(signal, async () => {
        await Promise.allSettled([stop()]);
        process.exit(128 + constants.signals[signal]);
      });
    }
    const worker = api as WorkerParts<WorkerName>["api"];
    const reload = (): void | Promise<void> => {
      loadNetworkSettings();
      return worker.reload();
    };
    const retire = async (): Promise<boolean> => {
      if (!drain) return false;
      // Under this name `run --stop` still finds the process, and its build is kept on disk.
      await claimSocket(`${name}-${process.pid}`, (socket) => socket.destroy());
      claim.release();
      log.info("retiring");
      void drain().finally(() => setImmediate(process.exit, 0));
      return true;
    };
    return { ...worker, reload, retire };
  });
  served.then(
    (won) => (won ? log.info("started") : process.exit(0)),
    (error: unknown) => {
      log.fatal({ err: error }, "could not start");
      process.exit(1);
    },
  );
}
