import type { UpgradeStatus } from "../../ipc/upgrade.ts";
import { upgradeState } from "../../state/upgrade.ts";

export function storedUpgradeStatus(): UpgradeStatus {
  const { problem } = upgradeState.read();
  return { problems: problem ? [problem] : [] };
}
