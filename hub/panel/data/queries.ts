// The lists that several pages share. Each is fetched once, however many components show it.
import { LiveQuery } from "./live.ts";

export const machines = new LiveQuery(["machine"], (api) => api.machine.list());
export const sessions = new LiveQuery(["session"], (api) => api.session.list());
export const sessionHosts = new LiveQuery(["session", "machine"], (api) => api.session.hosts());
export const approvals = new LiveQuery(["approval"], (api) => api.approval.list());
export const pairings = new LiveQuery(["sync"], (api) => api.sync.list());
export const upgrades = new LiveQuery(["upgrade", "machine"], (api) => api.upgrade.list());
