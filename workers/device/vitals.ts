import { statfs } from "node:fs/promises";
import { availableParallelism, freemem, homedir, loadavg, totalmem } from "node:os";
import { ask } from "../../ipc/client.ts";
import { buildName } from "../../platform/build.ts";
import type { Vitals } from "../../protocol/host-contract.ts";
import { machineLabels } from "../../state/labels.ts";
import type { Permissions } from "../../state/permissions.ts";

export async function vitals({ scopes, roots }: Permissions): Promise<Vitals> {
  const [disk, supervisor] = await Promise.all([
    statfs(roots[0] ?? homedir()).catch(() => undefined),
    ask("supervisor", (api) => api.status(), 1000).catch(() => undefined),
  ]);
  return {
    build: buildName(),
    memory: { free: freemem(), total: totalmem() },
    cpus: availableParallelism(),
    load: loadavg()[0] ?? 0,
    disk: disk && { free: disk.bavail * disk.bsize, total: disk.blocks * disk.bsize },
    labels: machineLabels(),
    scopes,
    roots,
    workers: supervisor?.workers ?? {},
  };
}
