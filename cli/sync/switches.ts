// The commands that change what is stored. They work while the agent is stopped.
import { revokeOwnPairing } from "../../link/leave.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { setPairings, syncState } from "../../state/sync.ts";
import { type SwitchCommand, setSwitch } from "../../state/sync-switches.ts";
import { applyState } from "../agent.ts";
import { report } from "../output.ts";
import { type Choice, chooseFolders, choosePairings, type Outcome, reportOutcomes } from "./pairings.ts";

export async function flip(command: SwitchCommand, choice: Choice): Promise<void> {
  const outcomes = await syncState.update(({ pairings }) =>
    choosePairings(pairings, choice).map((pairing) => ({
      sandboxId: pairing.sandboxId,
      message: setSwitch(pairing, command, "machine"),
    })),
  );
  await applyState("sync");
  reportOutcomes(choice, outcomes);
}

export async function include(patterns: string[], choice: Choice & { remove?: boolean }): Promise<void> {
  const ids = chooseFolders(choice).map(({ pairing }) => pairing.sandboxId);
  // Including sends what was kept from a hub, so it is never done to every hub at once.
  if (ids.length > 1 && patterns.length > 0 && !choice.remove)
    throw new Error(`This computer syncs several folders. Say which with --sandbox: ${ids.join(", ")}.`);
  const outcomes = await syncState.update(({ pairings }) =>
    pairings.flatMap(({ sandboxId, folder }) => {
      if (!folder || !ids.includes(sandboxId)) return [];
      folder.include = choice.remove
        ? folder.include.filter((pattern) => !patterns.includes(pattern))
        : [...new Set([...folder.include, ...patterns])];
      return [
        {
          sandboxId,
          include: folder.include,
          message: `Synced although ignored: ${folder.include.join(" ") || "nothing"}`,
        },
      ];
    }),
  );
  await applyState("sync");
  reportOutcomes(choice, outcomes);
}

/** Drops the pairings that `--sandbox` names, or all, and tells their hubs. The files and the trash stay. */
export async function dropPairings(sandbox?: string): Promise<Outcome[]> {
  const dropped = await syncState.update((state) => {
    const chosen = chooseEntries(state.pairings, sandbox, "pairing");
    setPairings(
      state,
      state.pairings.filter((pairing) => !chosen.includes(pairing)),
    );
    return chosen;
  });
  await applyState("sync");
  return Promise.all(
    dropped.map(async (pairing) => {
      const kept = pairing.folder ? ` The files stay in ${pairing.folder.path}.` : "";
      const untold = (await revokeOwnPairing(pairing))
        ? ""
        : " The hub could not be told, and lists the pairing until it is revoked there.";
      return { sandboxId: pairing.sandboxId, message: `Unpaired.${kept}${untold}` };
    }),
  );
}

export async function uninstall(choice: Choice): Promise<void> {
  const outcomes = await dropPairings(choice.sandbox);
  if (outcomes.length > 0) reportOutcomes(choice, outcomes);
  else report(choice, outcomes, () => ["This computer is paired with no hub."]);
}
