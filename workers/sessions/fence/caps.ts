import type { Group } from "../../../platform/cgroups/backend.ts";
import { heldMemory, readAmounts } from "../../../platform/cgroups/files.ts";
import { keeperOf, type Offer } from "../../../platform/cgroups/machine.ts";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor } from "../../../platform/time.ts";
import { CAP_NAMES, type Caps, describeCaps, namesOf, writeSize } from "../../../protocol/caps.ts";
import { Refusal } from "../../../state/permissions.ts";

const APPLY_MS = 2000;
/** The kernel rounds memory to pages, and systemd a CPU quota to whole percents. */
const ROUNDING = { memory: 65_536, cpus: 0.006, processes: 0 };

export function refuseUnenforceable(caps: Caps, enforces: readonly string[], problem: Offer["problem"]): void {
  const lacking = namesOf(caps).filter((name) => !enforces.includes(name));
  if (lacking.length > 0)
    throw new Refusal(`Refused: this machine cannot enforce a cap on ${lacking.join(" or ")}. ${problem ?? ""}`.trim());
}

export function isEnforced({ folders }: Group, caps: Caps): boolean {
  const enforced = readAmounts(folders);
  return CAP_NAMES.every((name) => Math.abs((enforced[name] ?? 0) - (caps[name] ?? 0)) <= ROUNDING[name]);
}

/** Sets all of the caps or none, and believes only what the kernel says afterwards. */
export async function enforce(group: Group, caps: Caps): Promise<void> {
  const { folders } = group;
  const before = readAmounts(folders);
  const held = folders.memory === undefined ? 0 : heldMemory(folders.memory);
  if (caps.memory && caps.memory < Math.min(held, before.memory ?? held))
    throw new Refusal(
      `Refused: the session holds ${writeSize(held)} of memory, so a cap of ${writeSize(caps.memory)} would kill it. Choose a higher one, or stop what holds the memory.`,
    );
  try {
    await keeperOf(group).limit(group, caps);
    if (!(await pollFor(() => isEnforced(group, caps), APPLY_MS)))
      throw new Error(`the kernel has ${describeCaps(readAmounts(folders))}`);
  } catch (error) {
    await keeperOf(group)
      .limit(group, before)
      .catch(() => {});
    throw new Refusal(
      `Refused: this machine did not take the caps (${messageOf(error)}). The agent's own cgroup may allow less; try lower ones.`,
    );
  }
}
