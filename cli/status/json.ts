import { build } from "../../platform/build.ts";
import { eachSection, problemsOf, summaryOf } from "./findings.ts";
import type { Snapshot } from "./gather.ts";

/** What `status --json` prints. */
export function statusJson(snapshot: Snapshot): Record<string, unknown> {
  const { agent, workers } = snapshot;
  const problems = problemsOf(snapshot);
  const sections = Object.fromEntries(
    eachSection(snapshot, (section, status, name) => [name, section.json(status, agent)]),
  );
  return {
    version: build.version,
    running: agent.pid,
    summary: summaryOf(snapshot, problems),
    installed: agent.installed,
    build: agent.build,
    ...sections,
    workers,
    problems,
  };
}
