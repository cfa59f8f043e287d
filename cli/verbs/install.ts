import { compareVersions } from "../../link/feed.ts";
import { build, readBuildInfo } from "../../platform/build.ts";
import { isRelease, launcherPath, ownProgram, type Program, readInstallation } from "../../platform/installation.ts";
import { probeProgram } from "../../platform/program-store.ts";
import { refuseRoot } from "../../platform/root-user.ts";
import { isAgentRunning } from "../agent.ts";
import { installCopy } from "../autostart.ts";
import { parse, verb } from "../command.ts";
import { warn } from "../output.ts";
import { repairPath } from "../path-repair.ts";

export default function install(args: string[]): Promise<void> {
  const command = verb("install", "Install this unpacked release for this user. It starts nothing").action(async () => {
    refuseRoot();
    if (!isRelease(ownProgram))
      throw new Error(
        "This copy is not a release, and needs no installing. To start it at login: towline run --autostart",
      );
    const { current } = readInstallation();
    const installed = await installCopy(current && (await outranksOwn(current)) ? current : ownProgram);
    // The install script's stdout belongs to the command that it goes on to run.
    warn(`Towline ${installed.build} is installed as ${launcherPath()}`);
    await repairPath();
    if (installed.build !== current?.build && (await isAgentRunning()))
      warn("Move the agent to it with: towline upgrade");
  });
  return parse(command, args);
}

/** A later release that works is never replaced by an earlier one. */
async function outranksOwn(program: Program): Promise<boolean> {
  if (!isRelease(program) || (await probeProgram(program))) return false;
  return compareVersions(readBuildInfo(program.folder).version, build.version) > 0;
}
