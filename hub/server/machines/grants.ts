import type { Machine } from "../../../protocol/api/machines.ts";
import type { PushedScopes } from "../../../protocol/host-contract.ts";
import { type Grant, SCOPES } from "../../../protocol/scopes.ts";
import { CAPABILITY } from "../../../protocol/wire.ts";

type Granted = Pick<Machine, "grant" | "capabilities">;

/** Upstream's agent has no switch for reading and takes no roots to mean the home folder, so it gets a root that cannot exist. */
const NO_FOLDER = "/dev/null/nothing-granted";

/** A machine with a ceiling has had its limits set by its owner. Any other obeys the hub alone, and starts with nothing. */
export function grantOf({ grant, capabilities }: Granted): Grant {
  return grant ?? { scopes: capabilities.includes(CAPABILITY.ceiling) ? [...SCOPES] : [], roots: [] };
}

/** What `setScopes` tells the machine. */
export function scopesToPush(machine: Granted): PushedScopes {
  const { scopes, roots } = grantOf(machine);
  const switches = Object.fromEntries(SCOPES.map((scope) => [scope, scopes.includes(scope) ? "on" : "off"]));
  const mayHaveFolders =
    machine.capabilities.includes(CAPABILITY.ceiling) ||
    scopes.some((scope) => ["read", "write", "shell"].includes(scope));
  const sandboxRemove = scopes.includes("sandboxes") ? "on" : "off";
  return { ...switches, control: "off", sandboxRemove, roots: mayHaveFolders ? roots.join("\n") : NO_FOLDER };
}
