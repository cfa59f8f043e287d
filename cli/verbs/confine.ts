import { existsSync } from "node:fs";
import type { Command } from "commander";
import { socketFolder } from "../../ipc/address.ts";
import { findBubblewrap } from "../../platform/bubblewrap.ts";
import { absolutePath, realPath } from "../../platform/paths.ts";
import { shellWord } from "../../platform/text.ts";
import { checkFolders } from "../../state/cell.ts";
import { deviceState } from "../../state/device.ts";
import { type Confinement, fleetState } from "../../state/fleet.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { sessionsState } from "../../state/sessions.ts";
import { findKinds } from "../../workers/sessions/kinds.ts";
import { applyState } from "../agent.ts";
import { JSON_OPTION, parse, repeated, SANDBOX_OPTION, verb } from "../command.ts";
import { report, warn } from "../output.ts";

interface Options {
  read?: string[];
  write?: string[];
  env?: string[];
  network: boolean;
  rootfs?: string;
  off?: boolean;
  sandbox?: string;
  json?: boolean;
}

export default function confine(args: string[]): Promise<void> {
  const command = verb("confine", "Keep sessions and commands on this computer within their folders");
  command
    .command("list", { isDefault: true })
    .description("list what is confined")
    .option(...JSON_OPTION)
    .action(list);
  withOptions(command.command("kind <name>").description("confine a kind's new sessions to their folders")).action(
    kind,
  );
  withOptions(command.command("commands").description("confine a hub's commands to its roots"))
    .option(...SANDBOX_OPTION)
    .action(commands);
  return parse(command, args);
}

function withOptions(command: Command): Command {
  return command
    .option("--read <path>", "more that it may read; may be repeated", repeated)
    .option("--write <path>", "more that it may write to; may be repeated", repeated)
    .option("--env <name>", "a variable of your login environment that it gets; may be repeated", repeated)
    .option("--no-network", "no network, not even this computer's loopback")
    .option("--rootfs <dir>", "a root filesystem to use in place of this system's")
    .option("--off", "let it run free again")
    .option(...JSON_OPTION);
}

async function kind(name: string, options: Options): Promise<void> {
  const { kinds, sessions } = sessionsState.require();
  const known = [...findKinds(kinds, {}), ...fleetState.require().confinedKinds];
  if (!known.some((each) => each.name === name))
    throw new Error(`This computer has no kind called "${name}". List them with: towline kinds list`);
  await change("confinedKinds", [name], confinementFrom(options, []));
  list(options);
  if (sessions.some((session) => session.kind === name))
    warn(`Sessions of ${name} that are running stay as they were started.`);
}

async function commands(options: Options): Promise<void> {
  const links = chooseEntries(deviceState.require().links, options.sandbox, "link");
  if (links.length === 0)
    throw new Error("This computer is linked to no hub. Link it with: towline device setup --url URL --pair CODE");
  const roots = links.flatMap(({ ceiling }) => ceiling.roots.map((root) => realPath(absolutePath(root))));
  await change(
    "confinedLinks",
    links.map(({ sandboxId }) => sandboxId),
    confinementFrom(options, roots),
  );
  list(options);
  const wider = ["sessions", "sandboxes"].filter((scope) =>
    links.some(({ ceiling }) => ceiling.scopes.includes(scope)),
  );
  if (!options.off && wider.length > 0) warn(`This does not confine what the hub can do with ${wider.join(" and ")}.`);
}

function confinementFrom(
  { read = [], write = [], env = [], network, rootfs, off }: Options,
  roots: string[],
): Confinement | undefined {
  if (off) return undefined;
  findBubblewrap();
  const misnamed = env.find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (misnamed !== undefined)
    throw new Error("--env takes a variable's name alone. Set its value in your login profile.");
  const confinement = {
    read: read.map(existing),
    write: write.map(existing),
    env,
    network,
    rootfs: rootfs === undefined ? undefined : existing(rootfs),
  };
  checkFolders(confinement, roots, realPath(socketFolder()));
  return confinement;
}

function existing(typed: string): string {
  if (typed !== "" && existsSync(absolutePath(typed))) return realPath(absolutePath(typed));
  throw new Error(`${shellWord(typed)} does not exist. Check the path, or make it first.`);
}

async function change(
  list: "confinedKinds" | "confinedLinks",
  names: string[],
  confinement?: Confinement,
): Promise<void> {
  await fleetState.update((state) => {
    const others = state[list].filter(({ name }) => !names.includes(name));
    state[list] = [...others, ...(confinement ? names.map((name) => ({ name, ...confinement })) : [])];
  });
  await applyState("sessions", "device");
}

function list(options: { json?: boolean }): void {
  const { confinedKinds: kinds, confinedLinks: links } = fleetState.require();
  const lines = [
    ...kinds.map((each) => `Sessions of ${each.name} are confined to their folder${describe(each)}.`),
    ...links.map((each) => `Commands from ${each.name} are confined to its roots${describe(each)}.`),
  ];
  report(options, { kinds, links }, () => (lines.length > 0 ? lines : ["Nothing is confined."]));
}

function describe({ read, write, env, network, rootfs }: Confinement): string {
  const parts = [
    rootfs && `on the root filesystem ${rootfs}`,
    read.length > 0 && `also reading ${read.join(", ")}`,
    write.length > 0 && `also writing to ${write.join(", ")}`,
    env.length > 0 && `given ${env.join(", ")}`,
    network ? "with the network" : "without a network",
  ];
  return `, ${parts.filter(Boolean).join(", ")}`;
}
