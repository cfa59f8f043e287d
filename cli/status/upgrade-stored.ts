import type { UpgradeStatus } from "../../ipc/upgrade.ts";

export function storedUpgradeStatus(): UpgradeStatus {
  return { problems: [] };
}
