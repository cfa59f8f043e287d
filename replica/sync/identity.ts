import type { Description } from "../../protocol/replica.ts";
import { otherSide, type Side } from "../../protocol/sync-files.ts";
import { SIDES } from "../reconcile.ts";
import type { Tree } from "../tree.ts";
import type { Agreed } from "./agreed.ts";

/**
 * A folder that is not the one agreed with shares no history with the other side. Where its files differ they are
 * conflicts, never edits, and what it lacks is held rather than deleted.
 */
export function checkIdentities(
  agreed: Agreed,
  descriptions: Record<Side, Description>,
  trees: Record<Side, Tree>,
): void {
  const { identities, held } = agreed.facts;
  const changed = SIDES.filter((side) => identities[side] !== descriptions[side].identity);
  for (const side of changed) {
    for (const [path, entry] of agreed.tree.walk()) {
      const found = trees[side].get(path);
      if (found !== undefined && found !== entry) agreed.set(path, undefined);
    }
    const total = agreed.tree.files;
    if (total > 0) held[otherSide(side)] = { reason: "replaced", deletedBefore: 0, total };
    identities[side] = descriptions[side].identity;
  }
  if (changed.length > 0) agreed.saveFacts();
}
