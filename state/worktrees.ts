import path from "node:path";
import * as z from "zod";
import { isWithin, realPath } from "../platform/paths.ts";
import { type Worktree, worktreeSchema } from "../protocol/session-work.ts";
import { StateFile } from "./state-file.ts";

/** The worktrees that sessions were given. Each is listed until it is removed, however long ago its session ended. */
export const worktreesState = new StateFile(
  "worktrees.json",
  1,
  z.looseObject({ worktrees: z.array(worktreeSchema.extend({ link: z.string() }).loose()).default(() => []) }),
);

/** The worktree of this link that holds a real path. */
export function worktreeAt(link: string, dir: string): Worktree | undefined {
  const found = worktreesState.read().state.worktrees.find((each) => each.link === link && isWithin(each.path, dir));
  return found && worktreeSchema.parse(found);
}

/** Rules about folders, each also for the same place in every worktree of a repository that it covers. */
export function withWorktrees<Rule extends { dir: string }>(rules: Rule[]): Rule[] {
  const copies = worktreesState.require().worktrees.flatMap(({ path: top, repository }) =>
    rules.flatMap((rule) => {
      const dir = realPath(rule.dir);
      if (isWithin(dir, repository)) return [{ ...rule, dir: top }];
      return isWithin(repository, dir) ? [{ ...rule, dir: path.join(top, path.relative(repository, dir)) }] : [];
    }),
  );
  return [...rules, ...copies];
}
