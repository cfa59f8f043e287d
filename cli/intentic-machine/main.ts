// `intentic-machine`, as an intentic sandbox calls it: the same verbs, and a status in words that the sandbox knows.
import { forSandbox } from "../../ipc/machine-report.ts";
import { loadBundle } from "../../platform/build.ts";
import type { MachineReport } from "../../protocol/sync-report.ts";
import { printJson } from "../output.ts";
import { gather } from "../status/gather.ts";
import { statusJson } from "../status/json.ts";

async function printStatus(): Promise<void> {
  const status = statusJson(await gather());
  printJson({ ...status, sync: forSandbox(status.sync as MachineReport) });
}

if (process.argv.slice(2).join(" ") === "status --json") void printStatus();
else loadBundle("cli/main");
