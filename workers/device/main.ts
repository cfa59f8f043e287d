import { runWorker } from "../../ipc/worker.ts";
import { reapGroups } from "../../platform/process-group.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { storedLinkStatus } from "../../state/link-status.ts";
import { ServedHubs } from "../../state/served-hubs.ts";
import { DeviceLink } from "./device-link.ts";

runWorker("device", (log) => {
  const links = new ServedHubs((link: Link) => new DeviceLink(link, log.child({ link: link.sandboxId })));
  const reload = (): void => {
    links.reconcile(deviceState.read().state.links);
    for (const link of links.all()) link.permissions();
  };
  deviceState.watch(reload);
  reload();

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
    stop() {
      links.reconcile([]);
      reapGroups("device");
    },
  };
});
