// `intentic-sync`, as older intentic sandboxes call it: the sync verbs without their prefix, and a status that is the
// sync report alone.
import { forEarlierSandbox } from "../../ipc/machine-report.ts";
import { loadBundle } from "../../platform/build.ts";
import type { MachineReport } from "../../protocol/sync-report.ts";
import { printJson } from "../output.ts";
import { gather, SECTIONS } from "../status/gather.ts";

const AGENT_VERBS = ["status", "version", "--version", "upgrade"];

async function printReport(): Promise<void> {
  const { agent, statuses } = await gather();
  printJson(forEarlierSandbox(SECTIONS.sync.json(statuses.sync, agent) as MachineReport));
}

const words = process.argv.slice(2);
if (words.join(" ") === "status --json") {
  void printReport();
} else {
  if (!AGENT_VERBS.includes(words[0] ?? "")) process.argv.splice(2, 0, "sync");
  loadBundle("cli/main");
}
