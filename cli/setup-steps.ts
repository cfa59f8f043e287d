// What `device setup` and `sync setup` both do.
import type { Route } from "../link/hub-url.ts";
import { loadBundle } from "../platform/build.ts";
import { isRelease, readInstallation } from "../platform/installation.ts";
import { refuseRoot } from "../platform/root-user.ts";
import { warn } from "./output.ts";
import type { updateSelf } from "./self-update.lazy.ts";

/** Runs before the pairing code is spent. It does not return when a newer release has taken the command over. */
export async function beforeSetup(hub?: Route): Promise<void> {
  refuseRoot();
  const { current } = readInstallation();
  if (current && isRelease(current))
    await loadBundle<{ updateSelf: typeof updateSelf }>("cli/self-update.lazy").updateSelf(hub);
}

export function sayRetry(problem: string): void {
  warn(`The hub does not answer (${problem}). Trying again…`);
}
