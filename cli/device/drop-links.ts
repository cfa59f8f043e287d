import { revokeOwnLink } from "../../link/leave.ts";
import { deviceState } from "../../state/device.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { applyState } from "../agent.ts";
import { LINK_WORKERS } from "./setup.ts";

/** Drops the links that `--sandbox` names, or all, and tells their hubs. Gives a sentence for each. */
export async function dropLinks(sandbox?: string): Promise<string[]> {
  const dropped = await deviceState.update((state) => {
    const chosen = chooseEntries(state.links, sandbox, "link");
    state.links = state.links.filter((link) => !chosen.includes(link));
    return chosen;
  });
  await applyState(...LINK_WORKERS);
  return Promise.all(
    dropped.map(async (link) => {
      const untold = (await revokeOwnLink(link))
        ? ""
        : " The hub could not be told, and lists this machine until it is revoked there.";
      return `Dropped the link to ${link.url}.${untold}`;
    }),
  );
}
