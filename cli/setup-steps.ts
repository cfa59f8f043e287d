// What `device setup` and `sync setup` both do.
import { refuseRoot } from "../platform/root-user.ts";
import { warn } from "./output.ts";

/** Runs before the pairing code is spent. */
export async function beforeSetup(): Promise<void> {
  refuseRoot();
}

export function sayRetry(problem: string): void {
  warn(`The hub does not answer (${problem}). Trying again…`);
}
