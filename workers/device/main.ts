import { runWorker } from "../../ipc/worker.ts";
import { holdsGroups, reapGroups } from "../../platform/process-group.ts";
import { pollFor } from "../../platform/time.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { storedLinkStatus } from "../../state/link-status.ts";
import { ServedHubs } from "../../state/served-hubs.ts";
import { DeviceLink } from "./device-link.ts";
import { startAutoPrepare } from "./fleet/auto-prepare.ts";

const BACKGROUND_EVERY_MS = 1000;

runWorker("device", (log) => {
  const links = new ServedHubs((link: Link) => new DeviceLink(link, log.child({ link: link.sandboxId })));
  let draining = false;
  const reload = (): void => {
    links.reconcile(deviceState.read().state.links.filter((link) => !draining || links.get(link)));
    for (const link of links.all()) link.permissions();
  };
  deviceState.watch(reload);
  reload();
  const stopPreparing = startAutoPrepare(log);

  return {
    api: {
      reload,
      status() {
        const { state, problem } = deviceState.read();
        return {
          links: state.links.map((link) => links.get(link)?.status() ?? storedLinkStatus(link)),
          problems: problem ? [problem] : [],
        };
      },
    },
    async drain() {
      draining = true;
      stopPreparing();
      await Promise.all(links.all().map((link) => link.drain()));
      // What a command left in the background writes to this process's pipes, and would die with them.
      await pollFor(() => !holdsGroups(), Number.POSITIVE_INFINITY, BACKGROUND_EVERY_MS);
    },
    stop() {
      stopPreparing();
      links.reconcile([]);
      reapGroups("device");
    },
  };
});
