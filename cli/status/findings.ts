import { WORKER_NAMES, type WorkerName } from "../../ipc/services.ts";
import { plural } from "../../platform/text.ts";
import type { Problem } from "../../protocol/connection.ts";
import { SECTIONS, type Snapshot, type Statuses } from "./gather.ts";
import type { Section } from "./section.ts";

/** Calls back for each worker with its section and its status. */
export function eachSection<Result>(
  { statuses }: Snapshot,
  use: <Status>(section: Section<Status>, status: Status, name: WorkerName) => Result,
): Result[] {
  return WORKER_NAMES.map(<Name extends WorkerName>(name: Name) =>
    use<Statuses[Name]>(SECTIONS[name], statuses[name], name),
  );
}

function hasWork({ workers }: Snapshot): boolean {
  return WORKER_NAMES.some((name) => workers[name].state !== "stopped");
}

function oldBuild({ agent, workers, statuses }: Snapshot): string | undefined {
  // During an upgrade the running build is the newer one.
  if (statuses.upgrade.progress) return undefined;
  return [agent.build, ...WORKER_NAMES.map((name) => workers[name].build)].find(
    (running) => running && running !== agent.installed,
  );
}

export function problemsOf(snapshot: Snapshot): Problem[] {
  const { agent, workers, statuses } = snapshot;
  const problems: Problem[] = [];
  const old = oldBuild(snapshot);
  if (agent.stalled) problems.push({ message: "The supervisor does not answer.", remedy: "Run: towline restart" });
  if (!agent.running && hasWork(snapshot))
    problems.push({ message: "The agent is not running.", remedy: "Run: towline run" });
  if (old)
    problems.push({
      message: `Build ${old} is running, and ${agent.installed} is installed.`,
      remedy: "Run: towline upgrade, which keeps commands running, or: towline restart",
    });
  for (const name of WORKER_NAMES) {
    const { state, lastFailure } = workers[name];
    if (state === "stalled")
      problems.push({ message: `The ${name} worker does not answer.`, remedy: `Run: towline restart ${name}` });
    if (agent.running && ["waiting", "down", "starting"].includes(state)) {
      problems.push({
        message: `The ${name} worker is not serving${lastFailure ? `: ${lastFailure}` : ""}.`,
        remedy: `See why with: towline logs ${name}`,
      });
    }
    problems.push(...statuses[name].problems);
  }
  problems.push(...eachSection(snapshot, (section, status) => section.problems(status)).flat());
  // Workers that read one file name the same damage.
  return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
}

/** One line, led by the worst news. */
export function summaryOf(snapshot: Snapshot, problems: Problem[]): string {
  const { agent, workers } = snapshot;
  const stalled = agent.stalled || WORKER_NAMES.some((name) => workers[name].state === "stalled");
  const lead = !agent.running
    ? "NOT RUNNING"
    : stalled
      ? "STALLED"
      : oldBuild(snapshot)
        ? "OLD BUILD RUNNING"
        : undefined;
  const parts = eachSection(snapshot, (section, status) => section.summary(status)).filter(Boolean);
  if (problems.length > 0) parts.push(plural(problems.length, "problem"));
  const rest = parts.join(", ") || "nothing is set up";
  return lead ? `${lead}: ${rest}` : rest;
}

export function problemLines(problems: Problem[]): string[] {
  return problems.flatMap(({ message, remedy }) => [`! ${message}`, `  ${remedy}`]);
}
