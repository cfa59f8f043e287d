import { messageOf } from "../platform/errors.ts";
import type { HubAccess } from "../protocol/enrolment.ts";
import { deviceState } from "../state/device.ts";
import { chooseEntries } from "../state/hub-entries.ts";
import { syncState } from "../state/sync.ts";
import { applyState, stopWorkers } from "./agent.ts";
import { parse, SANDBOX_OPTION, verb } from "./command.ts";
import { print } from "./output.ts";

/** `disable` and `enable`: the switch on the machine, which needs no hub. */
export function switchAccess(name: "disable" | "enable", description: string, args: string[]): Promise<void> {
  const command = verb(name, description)
    .option(...SANDBOX_OPTION)
    .action(async ({ sandbox }: { sandbox?: string }) => {
      const { links } = deviceState.read().state;
      const { pairings } = syncState.read().state;
      const hubs = new Map([...links, ...pairings].map((entry) => [entry.sandboxId, entry]));
      const ids = chooseEntries([...hubs.values()], sandbox, "hub").map((entry) => entry.sandboxId);
      const flip = (entries: HubAccess[]): void => {
        for (const entry of entries)
          if (ids.includes(entry.sandboxId)) entry.disabled = name === "disable" || undefined;
      };
      try {
        // A damaged file reads as empty and is left alone: it grants nothing, and must not stand in the other's way.
        if (links.length > 0) await deviceState.update((state) => flip(state.links));
        if (pairings.length > 0) await syncState.update((state) => flip(state.pairings));
      } catch (error) {
        if (name === "enable") throw error;
        // A hub that has filled the disk must still be cut off.
        await stopWorkers();
        throw new Error(
          `The switch could not be saved (${messageOf(error)}), so the agent was stopped instead, until the next login or "towline run". Free space or mend that folder, then run: towline disable`,
        );
      }
      await applyState("device", "sync", "sessions");
      if (ids.length === 0) print("No hub has access to this computer.");
      else if (name === "enable") print(`Enabled: ${ids.join(", ")}.`);
      else print(`Disabled: ${ids.join(", ")}. Undo it with: towline enable`);
    });
  return parse(command, args);
}
