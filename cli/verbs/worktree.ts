import { JSON_OPTION, parse, verb } from "../command.ts";
import { withHub } from "../hub-client.ts";
import { report, table } from "../output.ts";

interface Options {
  json?: boolean;
}

export default function worktree(args: string[]): Promise<void> {
  const command = verb("worktree", "The git worktrees that sessions were given with: towline session start --worktree");
  command
    .command("list")
    .description("list those of the machines that are online")
    .option(...JSON_OPTION)
    .action(async (options: Options) => {
      const worktrees = await withHub(({ api }) => api.worktree.list());
      const rows = worktrees.map(({ name, machine, branch, path }) => [name, machine, branch, path]);
      report(options, worktrees, () =>
        rows.length > 0 ? table([["NAME", "MACHINE", "BRANCH", "FOLDER"], ...rows]) : ["No worktrees."],
      );
    });
  command
    .command("remove <name>")
    .description("remove one that holds nothing uncommitted, and its branch if that is merged")
    .option(...JSON_OPTION)
    .action(async (name: string, options: Options) => {
      const removal = await withHub(async ({ api }) => {
        const found = (await api.worktree.list()).find((each) => each.name === name);
        if (!found)
          throw new Error(`No machine that is online has a worktree called ${name}. See: towline worktree list`);
        return api.worktree.remove(found);
      });
      report(options, removal, () => [removal.message]);
    });
  return parse(command, args);
}
