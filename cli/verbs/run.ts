import { loadBundle } from "../../platform/build.ts";
import { saveNetworkSettings } from "../../platform/network-settings.ts";
import { refuseRoot } from "../../platform/root-user.ts";
import { hasWork, startAgent, stopAgent } from "../agent.ts";
import { parse, verb } from "../command.ts";
import { print } from "../output.ts";

export default function run(args: string[]): Promise<void> {
  const command = verb("run", "Start the agent")
    .option("--foreground", "run the supervisor in this process")
    .option("--stop", "stop the agent and end its sessions")
    .action(async (options: { foreground?: boolean; stop?: boolean }) => {
      if (options.stop) {
        await stopAgent();
        return print("The agent is stopped.");
      }
      refuseRoot();
      if (!hasWork())
        return print(
          'There is nothing to serve. Link this computer with "towline device setup" or "towline sync setup".',
        );
      if (!options.foreground)
        return print(`The agent is running (pid ${(await startAgent({ autostart: false })).pid}).`);
      saveNetworkSettings();
      loadBundle("supervisor/main");
    });
  return parse(command, args);
}
