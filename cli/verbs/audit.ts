import { type AuditEntry, readAudit } from "../../state/audit.ts";
import { deviceState } from "../../state/device.ts";
import { JSON_OPTION, parse, SANDBOX_OPTION, verb, wholeNumber } from "../command.ts";
import { report, table } from "../output.ts";

export default function audit(args: string[]): Promise<void> {
  const command = verb("audit", "Show what hubs have asked of this computer, refusals too")
    .option("-n, --lines <n>", "how many of the latest calls", wholeNumber(1, 1_000_000), 100)
    .option("--failed", "only calls that were refused or failed")
    .option(...SANDBOX_OPTION)
    .option(...JSON_OPTION)
    .action((options: { lines: number; failed?: boolean; sandbox?: string; json?: boolean }) => {
      // The log outlives a link, so an id need not be that of a present one.
      const byUrl = deviceState.read().state.links.find(({ url }) => url === options.sandbox?.replace(/\/+$/, ""));
      const id = byUrl?.sandboxId ?? options.sandbox ?? "";
      const entries = readAudit(options.lines, ({ ok, link }) => !(options.failed && ok) && link.includes(id));
      report(options, entries, () => (entries.length > 0 ? table(entries.map(row)) : ["No calls are on record."]));
    });
  return parse(command, args);
}

function row({ at, link, tool, ok, detail, error, unfinished }: AuditEntry): string[] {
  const outcome = unfinished ? "started" : ok ? "ok" : error?.startsWith("Refused") ? "refused" : "failed";
  return [at, link, tool, outcome, error ? `${detail}  ${error}` : detail];
}
