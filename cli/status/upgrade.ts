import type { UpgradeStatus } from "../../ipc/upgrade.ts";
import type { Section } from "./section.ts";

export const upgradeSection: Section<UpgradeStatus> = {
  empty: { problems: [] },
  json: (status) => status,
  lines: () => [],
  summary: () => undefined,
  problems: () => [],
};
