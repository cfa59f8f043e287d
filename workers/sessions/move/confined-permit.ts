import { isWithin } from "../../../platform/paths.ts";
import { confinementOf } from "../../../state/fleet.ts";
import { Refusal } from "../../../state/permissions.ts";
import { worktreesState } from "../../../state/worktrees.ts";
import type { Permit } from "./repository.ts";

/** A confined session can write a `.git` file that names any repository, and would find that in its folder after a move. */
export function permitToKind(kind: string, folder: string, permit: Permit): Permit {
  const confinement = confinementOf("confinedKinds", kind);
  if (!confinement) return permit;
  const shared = worktreesState.require().worktrees.find(({ path }) => path === folder)?.gitFolder;
  const open = [folder, shared ?? [], confinement.read, confinement.write].flat();
  return (file) => {
    const real = permit(file);
    if (open.some((each) => isWithin(each, real))) return real;
    throw new Refusal(
      `Refused: a .git file in ${folder} leads to ${real}, which the confined kind ${kind} may not read. Remove that file, or move a clone.`,
    );
  };
}
