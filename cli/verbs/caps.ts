import { ask } from "../../ipc/client.ts";
import { findBackend } from "../../platform/cgroups/machine.ts";
import { type Caps, changeCaps, describeCaps, namesOf } from "../../protocol/caps.ts";
import type { Capping } from "../../protocol/fleet.ts";
import { fleetState } from "../../state/fleet.ts";
import { refuseUnenforceable } from "../../workers/sessions/fence/caps.ts";
import { applyState } from "../agent.ts";
import { JSON_OPTION, parse, verb } from "../command.ts";
import { type CapOptions, capsChangeOf, withCapOptions } from "../fleet/cap-options.ts";
import { report, warn } from "../output.ts";

export default function caps(args: string[]): Promise<void> {
  const command = verb(
    "caps",
    "Show or set the most that each session may use on this computer; a hub can only lower it",
  );
  return parse(
    withCapOptions(command)
      .option(...JSON_OPTION)
      .action(set),
    args,
  );
}

async function set(options: CapOptions & { json?: boolean }): Promise<void> {
  const change = capsChangeOf(options);
  const { backend, enforces, problem } = await capping();
  if (Object.keys(change).length > 0) {
    refuseUnenforceable(changeCaps({}, change), enforces, problem);
    await fleetState.update((state) => {
      state.caps = changeCaps(state.caps, change);
    });
    await applyState("sessions");
  }
  const most = fleetState.require().caps;
  report(options, { backend, enforces, problem, most }, () => [
    `Each session here has ${namesOf(most).length > 0 ? "at most " : ""}${describeCaps(most)}.`,
    backend ? `Enforced by ${backend}: ${enforces.join(", ")}.` : "No cap can be enforced here.",
    ...(problem ? [problem] : []),
  ]);
  await warnOfSessionsOver(most);
}

/** The worker knows best: it may run in other cgroups than this command does. */
async function capping(): Promise<Omit<Capping, "most">> {
  const told = await ask("sessions", (api) => api.capping());
  if (told) return told;
  const { backend, problem } = await findBackend();
  return { backend: backend?.name, enforces: backend?.enforces ?? [], problem };
}

async function warnOfSessionsOver(most: Caps): Promise<void> {
  for (const { id, fence } of (await ask("sessions", (api) => api.status()))?.sessions ?? []) {
    const caps = fence?.caps ?? {};
    if (namesOf(most).some((name) => (caps[name] ?? Number.POSITIVE_INFINITY) > (most[name] ?? 0) + 0.01))
      warn(
        `Session ${id} could not be brought under that, and has ${describeCaps(caps)}. See why with: towline logs sessions`,
      );
  }
}
