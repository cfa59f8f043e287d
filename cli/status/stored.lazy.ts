// What the state files say, for a worker that cannot be asked.
import { deviceState } from "../../state/device.ts";
import { storedLinkStatus } from "../../state/link-status.ts";
import type { Statuses } from "./gather.ts";
import { storedSessionsStatus } from "./sessions-stored.ts";
import { storedSyncStatus } from "./sync-stored.ts";
import { storedUpgradeStatus } from "./upgrade-stored.ts";

export const STORED: { [Name in keyof Statuses]: () => Statuses[Name] | Promise<Statuses[Name]> } = {
  device() {
    const { state, problem } = deviceState.read();
    return { links: state.links.map(storedLinkStatus), problems: problem ? [problem] : [] };
  },
  sync: storedSyncStatus,
  sessions: storedSessionsStatus,
  upgrade: storedUpgradeStatus,
};
