import { shellWord } from "../../../platform/text.ts";
import type { FleetOffer, Software, SoftwareChange } from "../../../protocol/fleet.ts";
import { fleetState } from "../../../state/fleet.ts";
import { Refusal } from "../../../state/permissions.ts";
import type { SessionLink } from "../session-link.ts";
import { changeSoftware, listSoftware } from "../software/software.ts";

export function fleetOffer({ id, sessions }: SessionLink): FleetOffer {
  const { confinedKinds, softwareLinks } = fleetState.read().state;
  return {
    capping: sessions.fences.capping,
    confinedKinds: confinedKinds.map(({ name }) => name),
    software: listSoftware(),
    managesSoftware: softwareLinks.includes(id),
  };
}

export function changeSoftwareFor(link: SessionLink, change: SoftwareChange): Promise<Software> {
  link.allowed();
  if (!fleetState.require().softwareLinks.includes(link.id))
    throw new Refusal(
      `Refused: this hub may not change the agent software. The machine's owner can allow it there with: towline software allow --sandbox ${shellWord(link.id)}`,
    );
  return changeSoftware(change, "hub", () => link.changed());
}
