import type { Backend, Group, Keeper } from "./backend.ts";
import { directBackend, directKeeper } from "./direct.ts";
import { RESOURCES } from "./files.ts";
import { isSystemdBooted, systemdBackend, systemdKeeper } from "./systemd.ts";

export interface Offer {
  backend?: Backend;
  /** Why some limit cannot be enforced, with the remedy. */
  problem?: string;
}

/** What this machine gives. */
export async function findBackend(): Promise<Offer> {
  if (process.platform !== "linux") return { problem: "Caps need Linux." };
  if (process.env.TOWLINE_CGROUPS === "off") return { problem: "TOWLINE_CGROUPS=off is set for the agent." };
  const backend = (await systemdBackend()) ?? directBackend();
  return { backend, problem: backend?.enforces.length === RESOURCES.length ? undefined : remedyFor(backend) };
}

function remedyFor(backend?: Backend): string {
  if (backend?.name === "systemd")
    return "systemd gives users only some controllers. As root, run `systemctl edit user@.service`, add `Delegate=cpu memory pids` under [Service], and log in again.";
  if (isSystemdBooted())
    return "This user has no systemd manager on cgroup v2. Start one with `loginctl enable-linger`, and run: towline restart";
  return "The agent may not write to the cgroups that it runs in. Start it in ones that belong to its user, with the memory, cpu and pids controllers.";
}

export function keeperOf({ unit }: Group): Keeper {
  return unit === undefined ? directKeeper : systemdKeeper;
}
