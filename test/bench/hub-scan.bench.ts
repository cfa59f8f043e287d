// The hub serves terminals and tools on the thread that also scans and sends the workspace.
import { pair } from "../harness/pairing.ts";
import { sleep } from "../harness/wait.ts";
import { type Benchmark, percentile, timed } from "./measure.ts";
import { plantTree, setting } from "./sync-tree.ts";

export const answers: Benchmark = {
  async run(world, report) {
    const files = setting("FILES", 100_000);
    const hub = await world.hub();
    plantTree(hub.workspace, files, files * 200);
    await hub.api.workspace.holds();
    let isSynced = false;
    const syncing = pair(hub, world.computer()).finally(() => {
      isSynced = true;
    });
    const waits: number[] = [];
    const asking = async (): Promise<void> => {
      for (; !isSynced; await sleep(5)) waits.push(await timed(() => hub.api.workspace.holds()));
    };
    await Promise.all([syncing, asking()]);
    const during = `during a first sync of ${files.toLocaleString("en")} files`;
    for (const [name, fraction] of Object.entries({ median: 0.5, "99th percentile": 0.99, slowest: 1 }))
      report({ measure: `The hub's answer ${during}, ${name}`, unit: "ms", ours: percentile(waits, fraction) });
  },
};
