import type { Route } from "../link/hub-url.ts";
import { messageOf } from "../platform/errors.ts";
import { installedProgram, ownProgram, readInstallation } from "../platform/installation.ts";
import { saveNetworkSettings } from "../platform/network-settings.ts";
import { upgradeState } from "../state/upgrade.ts";
import { findOffer, type Offer } from "../workers/upgrade/offer.ts";
import { warn } from "./output.ts";
import { repairPath } from "./path-repair.ts";
import { rerunWith } from "./rerun.ts";
import { orderOf, runJob } from "./upgrade-job.ts";

/** Setup's first step on a computer that has a release. Linking matters more, so no failure here stops it. */
export async function updateSelf(hub: Route | undefined): Promise<void> {
  saveNetworkSettings();
  const offer = await findOffer({ hub }).catch(() => undefined);
  if (offer && !wasTurnedDown(offer))
    warn(await runJob(orderOf(offer), warn).catch((error: unknown) => `${messageOf(error)} Setup goes on.`));
  const installed = installedProgram();
  if (installed.build !== ownProgram.build) await rerunWith(installed);
  await repairPath();
}

/** A release that failed its trial here, or that the user went back from, takes an explicit `upgrade`. */
function wasTurnedDown({ manifest }: Offer): boolean {
  const { outcomes } = upgradeState.read().state;
  return (
    readInstallation().previous?.build === manifest.build ||
    outcomes.some(({ ending, order }) => ending === "rolled-back" && order.version === manifest.version)
  );
}
