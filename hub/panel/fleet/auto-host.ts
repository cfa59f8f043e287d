import type { SessionHost } from "../../../protocol/api/sessions.ts";
import { AUTO_MACHINE } from "../../../protocol/labels.ts";

/** All that the ready machines offer between them, as one more choice. There is none unless there is a choice to make. */
export function withAutoHost(hosts: SessionHost[]): SessionHost[] {
  const ready = hosts.filter((host) => host.ready);
  if (ready.length < 2 || hosts.some(({ machine }) => machine === AUTO_MACHINE)) return hosts;
  const available = ready.flatMap(({ kinds }) => kinds.filter((kind) => kind.available));
  const kinds = [...new Map(available.map((kind) => [kind.name, { ...kind, version: undefined }])).values()];
  const enforces = [...new Set(ready.flatMap(({ fleet }) => fleet?.capping.enforces ?? []))];
  const fleet = { capping: { enforces, most: {} }, confinedKinds: [], software: [], managesSoftware: false };
  return [
    ...hosts,
    { machine: AUTO_MACHINE, ready: true, kinds, roots: [...new Set(ready.flatMap(({ roots }) => roots))], fleet },
  ];
}
