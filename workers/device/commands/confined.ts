import { existsSync } from "node:fs";
import { socketFolder } from "../../../ipc/address.ts";
import { CELL_HOME } from "../../../platform/bubblewrap.ts";
import { loginEnvironment } from "../../../platform/login-environment.ts";
import { confine } from "../../../state/cell.ts";
import { confinementOf } from "../../../state/fleet.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";
import type { GroupRun } from "./run-group.ts";

type Command = Pick<GroupRun, "file" | "args" | "cwd" | "env">;

/** The command as it is, or confined to the link's roots when the machine's owner has asked for that. */
export async function asTheLinkRuns(command: Command, { link, roots }: Permissions, side?: string): Promise<Command> {
  const confinement = confinementOf("confinedLinks", link.sandboxId);
  if (!confinement) return command;
  if (side !== undefined) throw new Refusal(`Refused: commands are confined on this machine, so leave out "in".`);
  const folders = roots.filter((root) => existsSync(root));
  const owner = `link-${link.sandboxId}`;
  const shell = confinement.rootfs ? "/bin/sh" : command.file;
  const { prefix, env } = confine(confinement, {
    owner,
    tmpOwner: owner,
    folders,
    dir: folders.length > 0 ? command.cwd : CELL_HOME,
    program: shell,
    sockets: socketFolder(),
    env: command.env,
    login: await loginEnvironment(),
  });
  const [file = "", ...args] = [...prefix, shell, ...command.args];
  return { file, args, env, cwd: "/" };
}
