import { installedProgram, isRelease, readInstallation } from "../../platform/installation.ts";
import { parse, verb } from "../command.ts";
import { print } from "../output.ts";
import { runJob } from "../upgrade-job.ts";

export default function rollback(args: string[]): Promise<void> {
  const command = verb("rollback", "Go back to the release that was installed before this one").action(async () => {
    if (!isRelease(installedProgram()))
      throw new Error(
        "This copy is not a release. Install the earlier version with npm or git, then run: towline upgrade",
      );
    const { previous } = readInstallation();
    if (!previous) throw new Error("No earlier release is kept on this computer, so there is nothing to go back to.");
    print(await runJob({ kind: "rollback", program: previous }, print));
  });
  return parse(command, args);
}
