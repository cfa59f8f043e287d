import type { Command } from "commander";
import { messageOf } from "../../platform/errors.ts";
import { type Software, type SoftwareChange, versionSchema } from "../../protocol/fleet.ts";
import { deviceState } from "../../state/device.ts";
import { fleetState } from "../../state/fleet.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { softwareState } from "../../state/software.ts";
import { changeSoftware, listSoftware } from "../../workers/sessions/software/software.ts";
import { applyState } from "../agent.ts";
import { JSON_OPTION, parse, SANDBOX_OPTION, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { print, report, table, warn } from "../output.ts";

interface Options {
  machine?: string;
  json?: boolean;
}

export default function software(args: string[]): Promise<void> {
  const command = verb("software", "Install, pin and update coding agents, here or on a hub's machine");
  const add = (usage: string, description: string): Command =>
    command
      .command(usage, { isDefault: usage === "list" })
      .description(description)
      .option("--machine <name>", "ask the hub to do it on that machine")
      .option(...JSON_OPTION);
  add("list", "list the agents that Towline can install").action(async (options: Options) =>
    show(options, await list(options)),
  );
  for (const [action, description] of [
    ["install", "install the latest version or the given one, and switch new sessions to it"],
    ["pin", "keep an agent at its version, or at the given one"],
  ] as const)
    add(`${action} <name> [version]`, description).action(
      async (typed: string, given: string | undefined, options: Options) => {
        const [name = "", version = given] = typed.split(/(?<=.)@/);
        show(options, [await change({ action, name, version: parseVersion(version) }, options)]);
      },
    );
  add("update [name]", "move one agent, or all that are installed and not pinned, to the latest version").action(
    update,
  );
  for (const [action, description] of [
    ["unpin", "let an agent be updated again"],
    ["remove", "go back to the agent on the PATH, if there is one"],
  ] as const)
    add(`${action} <name>`, description).action(async (name: string, options: Options) =>
      show(options, [await change({ action, name }, options)]),
    );
  for (const [name, description] of [
    ["allow", "let a hub change the agent software on this computer"],
    ["deny", "take that back"],
  ] as const)
    command
      .command(name)
      .description(description)
      .option(...SANDBOX_OPTION)
      .action((options: { sandbox?: string }) => permit(name === "allow", options.sandbox));
  return parse(command, args);
}

function parseVersion(typed?: string): string | undefined {
  if (typed === undefined || typed === "latest") return undefined;
  const version = versionSchema.safeParse(typed.trim().replace(/^v/i, ""));
  if (!version.success) throw new Error(`"${typed}" is not a version. ${version.error.issues[0]?.message}.`);
  return version.data;
}

async function list({ machine }: Options): Promise<Software[]> {
  if (machine === undefined) {
    softwareState.require();
    return listSoftware();
  }
  const host = (await withHub(({ api }) => api.session.hosts())).find((each) => each.machine === machine);
  if (!host) throw new Error(`No machine is called "${machine}". List them with: towline hub machines`);
  if (!host.fleet) throw new Error(host.problem ?? `The machine "${machine}" does not say what it has installed.`);
  return host.fleet.software;
}

async function change(wanted: SoftwareChange, { machine, json }: Options): Promise<Software> {
  if (!json && wanted.action === "install")
    warn(`Installing ${wanted.name} ${wanted.version ?? "at its latest version"}…`);
  if (machine !== undefined) return withHub(({ api }) => api.fleet.software({ ...wanted, machine }));
  const changed = await changeSoftware(wanted, "machine");
  await applyState("sessions");
  return changed;
}

/** One agent that fails holds none of the others back. */
async function update(name: string | undefined, options: Options): Promise<void> {
  if (name !== undefined) return show(options, [await change({ action: "install", name }, options)]);
  const failures: string[] = [];
  for (const each of await list(options))
    if (each.version && !each.pinnedBy)
      await change({ action: "install", name: each.name }, options).catch((error) => failures.push(messageOf(error)));
  show(options, await list(options));
  if (failures.length > 0) throw new Error(failures.join("\n"));
}

async function permit(allowed: boolean, sandbox?: string): Promise<void> {
  const ids = chooseEntries(deviceState.require().links, sandbox, "link").map(({ sandboxId }) => sandboxId);
  if (ids.length === 0) throw new Error("This computer is linked to no hub, so there is none to allow or deny.");
  await fleetState.update((state) => {
    state.softwareLinks = [...state.softwareLinks.filter((id) => !ids.includes(id)), ...(allowed ? ids : [])];
  });
  await applyState("sessions");
  print(...ids.map((id) => `${id} may ${allowed ? "now" : "not"} install, pin and update agents on this computer.`));
}

function show(options: Options, all: Software[]): void {
  const rows = all.map(({ name, version, kept, pinnedBy, busy }) => [
    name,
    (version ?? "not installed by Towline") + (busy ? " (being changed)" : ""),
    pinnedBy ? `by the ${pinnedBy}` : "",
    kept.filter((other) => other !== version).join(", "),
  ]);
  report(options, all, () => table([["AGENT", "VERSION", "PINNED", "ALSO KEPT"], ...rows]));
}
