import { WORKER_NAMES } from "../../ipc/services.ts";
import { plural } from "../../platform/text.ts";
import { print, printJson } from "../output.ts";
import { eachSection, problemLines, problemsOf, summaryOf } from "../status/findings.ts";
import { gather, type Snapshot } from "../status/gather.ts";
import { statusJson } from "../status/json.ts";

const USAGE = "Usage: towline status [--json]";

/** The tray and the Devices tab call this every few seconds, so it does without an option parser. */
export default async function status(args: string[]): Promise<void> {
  if (args.includes("--help") || args.includes("-h"))
    return print(USAGE, "", "Show what is connected, syncing and running");
  if (args.some((arg) => arg !== "--json")) throw new Error(`status takes no such argument. ${USAGE}`);
  const snapshot = await gather();
  if (args.length > 0) printJson(statusJson(snapshot));
  else printScreen(snapshot);
  // All is written. Letting Node wind down by itself would take a tenth of the command's time.
  process.exit();
}

function printScreen(snapshot: Snapshot): void {
  const problems = problemsOf(snapshot);
  const summary = summaryOf(snapshot, problems);
  const blocks = [
    [summary],
    ...eachSection(snapshot, (section, status) => section.lines(status)),
    agentLines(snapshot),
    problemLines(problems),
  ];
  print(
    blocks
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join("\n"))
      .join("\n\n"),
  );
}

function agentLines({ agent, workers }: Snapshot): string[] {
  const lines = WORKER_NAMES.filter((name) => workers[name].state !== "stopped").map((name) => {
    const { state, pid, restarts, lastFailure } = workers[name];
    const history = restarts > 0 ? `, ${plural(restarts, "restart")}${lastFailure ? ` (${lastFailure})` : ""}` : "";
    return `  ${name}: ${state}${pid ? `, pid ${pid}` : ""}${history}`;
  });
  return [
    `Agent ${agent.build ?? agent.installed}: ${agent.running ? `pid ${agent.pid}` : "installed, not running"}`,
    ...lines,
  ];
}
