import { JSON_OPTION, parse, verb } from "../command.ts";
import { installationProblems } from "../doctor/installation.ts";
import { machineProblems } from "../doctor/machine.ts";
import { report } from "../output.ts";
import { problemLines, problemsOf, summaryOf } from "../status/findings.ts";
import { gather } from "../status/gather.ts";

export default function doctor(args: string[]): Promise<void> {
  const command = verb("doctor", "Name what is wrong, and the command that mends it. Exits 1 when anything is")
    .option(...JSON_OPTION)
    .action(async (options: { json?: boolean }) => {
      const snapshot = await gather();
      const problems = [...problemsOf(snapshot), ...machineProblems(snapshot), ...(await installationProblems())];
      const summary = summaryOf(snapshot, problems);
      report(options, { ok: problems.length === 0, summary, problems }, () =>
        problems.length > 0
          ? problemLines(problems)
          : [
              snapshot.agent.running
                ? `Nothing is wrong: ${summary}.`
                : "Nothing is set up yet. Start with: towline up",
            ],
      );
      if (problems.length > 0) process.exitCode = 1;
    });
  return parse(command, args);
}
