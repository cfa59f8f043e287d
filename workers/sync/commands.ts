// The commands of a pairing, for the local CLI and for its hub.
import { ask } from "../../ipc/client.ts";
import { plural } from "../../platform/text.ts";
import type { SyncCommand } from "../../protocol/sync-commands.ts";
import type { Setter } from "../../protocol/sync-report.ts";
import { type Pairing, setPairings, syncState } from "../../state/sync.ts";
import { type SwitchCommand, setSwitch } from "../../state/sync-switches.ts";
import type { ServedPairing } from "./served-pairing.ts";

/** How long the worker waits before it acts on a changed state file by itself. */
export const SETTLE_MS = 50;

/** Gives what was done, in a sentence. */
export async function runCommand(
  served: ServedPairing,
  command: SyncCommand,
  by: Setter,
  reload: () => Promise<void>,
): Promise<string> {
  switch (command.verb) {
    case "flush":
      await served.engine().flush();
      await served.bridge?.settle();
      return "Both sides agree.";
    case "clean": {
      if (by === "hub" && served.pairing.switches.autohealOff === "machine")
        throw new Error("Clearing build output was switched off on the computer itself. Run there: towline sync clean");
      const freed = await served.engine().clean();
      if (freed.length === 0) return "No build output is in the way.";
      return `Moved the build output of ${plural(freed.length, "deleted folder")} to the trash.`;
    }
    case "confirm": {
      if (by === "hub")
        throw new Error(
          "Only the side that would lose files can confirm. For the computer's files run there: towline sync confirm. For the workspace's, run on the hub: towline workspace confirm",
        );
      const count = await served.engine().confirm();
      return count === 0 ? "No deletion is held." : `Moved ${plural(count, "file")} to the trash.`;
    }
    case "refill": {
      const count = await served.engine().refill();
      return count === 0 ? "No deletion is held." : `Copied ${plural(count, "file")} back.`;
    }
    case "resolve":
      await served.engine().resolve(command.path, command.keep);
      return `Kept the ${command.keep === "local" ? "computer" : "workspace"}'s ${command.path}; the other is in the trash.`;
    case "unpair":
      await syncState.update((state) => {
        const dropped = stored(state.pairings, served.pairing);
        setPairings(
          state,
          state.pairings.filter((other) => other !== dropped),
        );
      });
      // The answer travels on the socket that this closes.
      setTimeout(() => reload().then(() => ask("supervisor", (api) => api.reconcile())), SETTLE_MS);
      return "Unpaired. The files stay where they are.";
    default: {
      const message = await syncState.update(({ pairings }) =>
        setSwitch(stored(pairings, served.pairing), command as SwitchCommand, by),
      );
      await reload();
      return message;
    }
  }
}

/** A command that was under way when access ended changes nothing. */
function stored(pairings: Pairing[], { token }: Pairing): Pairing {
  const pairing = pairings.find((known) => known.token === token && !known.disabled);
  if (!pairing) throw new Error("The pairing has been disabled or dropped on the computer.");
  return pairing;
}
