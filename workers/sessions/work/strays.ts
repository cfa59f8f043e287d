// Towline's git runs unconfined, and would follow whatever a confined session has left in the git folder.
import { statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { confinementOf } from "../../../state/fleet.ts";
import { Refusal } from "../../../state/permissions.ts";

/** For a confined kind, refuses a git folder that leads git elsewhere. Hooks are often links, and it runs none. */
export async function refuseStrays(kind: string, gitFolder: string): Promise<void> {
  if (!confinementOf("confinedKinds", kind)) return;
  const alternates = path.join(gitFolder, "objects", "info", "alternates");
  const stray =
    (await linkIn(gitFolder, "hooks")) ??
    (statSync(alternates, { throwIfNoEntry: false })?.size ? alternates : undefined);
  if (stray) {
    throw new Refusal(
      `Refused: ${stray} leads elsewhere, and a confined session can write there. Remove it, or use git in the session.`,
    );
  }
}

async function linkIn(folder: string, skipped?: string): Promise<string | undefined> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.name === skipped) continue;
    const link = entry.isSymbolicLink() ? file : entry.isDirectory() && (await linkIn(file));
    if (link) return link;
  }
  return undefined;
}
