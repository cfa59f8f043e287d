import { type Command, Option } from "commander";
import { plural } from "../../platform/text.ts";
import { type DiffRequest, diffRequestSchema, type GitStatus, MAX_DIFF_BYTES } from "../../protocol/session-work.ts";
import { JSON_OPTION } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { printDocument, printJson, report, table } from "../output.ts";

interface Json {
  json?: boolean;
}

export function addGitCommands(session: Command): void {
  session
    .command("status <id>")
    .description("show the branch and the changed files in a session's repository")
    .option(...JSON_OPTION)
    .action(async (id: string, options: Json) => {
      const status = await withHub(({ api }) => api.git.status({ id }));
      report(options, status, () => statusLines(status));
    });
  session
    .command("diff <id> [paths...]")
    .description("print what a session has changed, new files included")
    .addOption(
      new Option("--of <what>", "all includes a worktree's commits").choices(
        diffRequestSchema.shape.of.unwrap().options,
      ),
    )
    .option(...JSON_OPTION)
    .action(async (id: string, paths: string[], { of, json }: Json & Partial<Pick<DiffRequest, "of">>) => {
      const diff = await withHub(({ api }) => api.git.diff({ id, of, paths }));
      if (json) return printJson(diff);
      printDocument(diff.patch);
      if (diff.truncated) throw new Error(`The diff is cut short (at most ${MAX_DIFF_BYTES} bytes). Name some paths.`);
    });
  session
    .command("commit <id> [paths...]")
    .description("stage those paths, and commit what is staged; hooks do not run")
    .requiredOption("-m, --message <text>", "the commit's message")
    .option("-a, --all", "stage every change, new files too")
    .option(...JSON_OPTION)
    .action(async (id: string, paths: string[], options: Json & { message: string; all?: boolean }) => {
      const committed = await withHub(async ({ api }) => {
        if (paths.length > 0) await api.git.stage({ id, paths });
        return api.git.commit({ id, message: options.message, all: options.all });
      });
      report(options, committed, () => [`Committed ${committed.commit.slice(0, 12)}.`]);
    });
}

function statusLines({ branch, against, ahead, behind, files, total }: GitStatus): string[] {
  const distance = against ? `, ${plural(ahead, "commit")} ahead of ${against} and ${behind} behind` : "";
  const rows = files.map(({ path, from, staged = "", unstaged = "" }) => [
    staged,
    unstaged,
    from ? `${from} -> ${path}` : path,
  ]);
  return [
    `On ${branch ?? "no branch"}${distance}.`,
    ...(total > 0 ? table([["STAGED", "UNSTAGED", "PATH"], ...rows]) : ["Nothing is uncommitted."]),
    ...(total > files.length ? [`… and ${total - files.length} more.`] : []),
  ];
}
