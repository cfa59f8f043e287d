import type { SyncStatus } from "../../ipc/sync.ts";
import type { Section } from "./section.ts";

export const syncSection: Section<SyncStatus> = {
  empty: { problems: [] },
  json: (status) => status,
  lines: () => [],
  summary: () => undefined,
  problems: () => [],
};
