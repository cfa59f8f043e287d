import { ask } from "../../ipc/client.ts";
import { runWorker } from "../../ipc/worker.ts";
import { sleep } from "../../platform/time.ts";
import { upgradeState } from "../../state/upgrade.ts";
import { Jobs } from "./jobs.ts";

const DAMAGED_MS = 3000;

runWorker("upgrade", (log) => {
  const jobs = new Jobs(log);
  const work = async (): Promise<void> => {
    for (;;) {
      while (await jobs.doNext());
      // A supervisor that knows this worker stops it now, and so does not take its exit for a crash.
      const supervisor = await ask("supervisor", (api) => api.reconcile()).catch(() => undefined);
      const { state, problem } = upgradeState.read();
      if (problem && supervisor) await sleep(DAMAGED_MS);
      else if (state.jobs.length === 0) process.exit(0);
    }
  };
  work().catch((error: unknown) => {
    log.fatal({ err: error }, "could not record the outcome");
    process.exit(1);
  });

  return {
    api: {
      reload() {},
      status() {
        const { problem } = upgradeState.read();
        return { progress: jobs.progress, problems: problem ? [problem] : [] };
      },
    },
    stop() {},
  };
});
