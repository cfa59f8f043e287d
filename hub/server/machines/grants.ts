import { ORPCError } from "@orpc/client";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { HostClient, PushedScopes } from "../../../protocol/host-contract.ts";
import { type Grant, SCOPES } from "../../../protocol/scopes.ts";
import { CAPABILITY } from "../../../protocol/wire.ts";

type Granted = Pick<Machine, "grant" | "capabilities">;

/** Upstream's agent has no switch for reading and takes no roots to mean the home folder, so it gets a root that cannot exist. */
const NO_FOLDER = "/dev/null/nothing-granted";

/** Later versions of upstream's agent refuse a whole grant that has a switch that they do not know. */
const UPSTREAM_SCOPES = SCOPES.filter((scope) => scope !== "read" && scope !== "sessions");

/** A machine with a ceiling has had its limits set by its owner. Any other obeys the hub alone, and starts with nothing. */
export function grantOf({ grant, capabilities }: Granted): Grant {
  return grant ?? { scopes: capabilities.includes(CAPABILITY.ceiling) ? [...SCOPES] : [], roots: [] };
}

/** What `setScopes` tells the machine. */
export function scopesToPush(machine: Granted): PushedScopes {
  const { scopes, roots } = grantOf(machine);
  const hasCeiling = machine.capabilities.includes(CAPABILITY.ceiling);
  const known = hasCeiling ? SCOPES : UPSTREAM_SCOPES;
  const switches = Object.fromEntries(known.map((scope) => [scope, scopes.includes(scope) ? "on" : "off"]));
  const mayHaveFolders = hasCeiling || scopes.some((scope) => ["read", "write", "shell"].includes(scope));
  const sandboxRemove = scopes.includes("sandboxes") ? "on" : "off";
  return { ...switches, control: "off", sandboxRemove, roots: mayHaveFolders ? roots.join("\n") : NO_FOLDER };
}

/** Earlier versions of upstream's agent need `sandboxRemove`, and later ones refuse it. */
export async function pushScopes(host: HostClient, scopes: () => PushedScopes): Promise<void> {
  try {
    await host.setScopes(scopes());
  } catch (error) {
    if (!(error instanceof ORPCError && error.code === "BAD_REQUEST")) throw error;
    // The grant is read again, so that this try cannot undo a later one.
    const { sandboxRemove: _, ...folded } = scopes();
    await host.setScopes(folded);
  }
}
