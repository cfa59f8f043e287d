import path from "node:path";
import { Option } from "commander";
import { plural, printable } from "../../platform/text.ts";
import { parseDuration } from "../../platform/time.ts";
import { isRelativePath } from "../../protocol/replica.ts";
import { RETENTION } from "../../replica/trash.ts";
import { JSON_OPTION, parse, verb, wholeNumber } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report, table } from "../output.ts";
import { formatBytes } from "../sync/progress.ts";

interface Options {
  lines: number;
  since?: string;
  id?: string;
  json?: boolean;
}

export default function workspace(args: string[]): Promise<void> {
  const command = verb("workspace", "Undo or confirm what sync does to the hub's workspace");
  command
    .command("history [path]")
    .description("list what sync has overwritten or deleted in the workspace")
    .option("-n, --lines <n>", "how many, from the newest", wholeNumber(1, 1_000_000), 50)
    .option(...JSON_OPTION)
    .action(history);
  command
    .command("restore [path]")
    .description("bring it back")
    .option("--since <time>", "turn back what changed in that time, such as 10m")
    .addOption(new Option("--id <id>", "an entry from the history").conflicts("since"))
    .option(...JSON_OPTION)
    .action(restore);
  command
    .command("confirm")
    .description("apply the deletions that are held for the workspace")
    .option(...JSON_OPTION)
    .action(async (options: Options) => {
      const { files } = await withHub(({ api }) => api.workspace.confirm());
      const line = `Moved ${plural(files, "file")} to the workspace's trash.`;
      report(options, { files }, () => [files > 0 ? line : "No deletion is held for the workspace."]);
    });
  return parse(command, args);
}

async function history(typed: string | undefined, options: Options): Promise<void> {
  const entries = await withHub(({ api }) => api.workspace.history({ path: inWorkspace(typed) }));
  const rows = entries
    .slice(0, options.lines)
    .map((entry) => [
      new Date(entry.at).toLocaleString("sv"),
      entry.reason,
      formatBytes(entry.size),
      entry.id,
      entry.path,
    ]);
  const listing = table([["WHEN", "WHY", "SIZE", "ID", "PATH"], ...rows]);
  const count = `${rows.length} of ${plural(entries.length, "entry", "entries")}.`;
  report(options, entries, () => [...(rows.length > 0 ? listing : []), `${count} ${RETENTION}`]);
}

async function restore(typed: string | undefined, options: Options): Promise<void> {
  const { id } = options;
  if ((typed ?? options.since ?? id) === undefined) {
    throw new Error("Name a PATH, --since 10m, or an --id from: towline workspace history");
  }
  const since = options.since === undefined ? undefined : Date.now() - parseDuration(options.since);
  const restored = await withHub(({ api }) => api.workspace.restore({ path: inWorkspace(typed), since, id }));
  report(options, restored, () => [
    ...restored.map((entry) => printable(entry.path)),
    `Restored ${plural(restored.length, "path")}.`,
  ]);
}

/** The hub may be on another computer, so a path is taken from the top of its workspace. */
function inWorkspace(typed = "."): string | undefined {
  const relative = path.posix.normalize(typed.replaceAll(path.sep, "/")).replace(/(.)\/$/, "$1");
  if (relative === ".") return undefined;
  if (isRelativePath(relative)) return relative;
  throw new Error(`Give ${typed} as a path from the top of the workspace, such as src/index.ts.`);
}
