// Git and files in a session's folder, and the worktrees of a link.
import { existsSync } from "node:fs";
import { implement } from "@orpc/server";
import { messageOf } from "../../../platform/errors.ts";
import { loginEnvironment } from "../../../platform/login-environment.ts";
import { isWithin } from "../../../platform/paths.ts";
import { inTurn } from "../../../platform/replace-file.ts";
import type { Removal, Worktree } from "../../../protocol/session-work.ts";
import { workContract } from "../../../protocol/session-work-contract.ts";
import { allowedDir } from "../../../state/session-places.ts";
import { worktreesState } from "../../../state/worktrees.ts";
import { audited } from "../audited.ts";
import type { HeldSession } from "../held-session.ts";
import type { SessionLink } from "../session-link.ts";
import { commit, diffOf, stage, statusOf, unstage } from "./changes.ts";
import { SessionFiles } from "./files.ts";
import { Repository } from "./repository.ts";
import { refuseStrays } from "./strays.ts";
import { removeWorktree } from "./worktrees.ts";

const work = implement(workContract).$context<{ link: SessionLink }>();

type Use<Result> = (repository: Repository, worktree?: Worktree) => Promise<Result>;

async function withRepository<Result>(link: SessionLink, id: string, use: Use<Result>): Promise<Result> {
  const { record } = link.own(id);
  const { worktree } = record;
  const dir = allowedDir(link.allowed(), record);
  if (!existsSync(worktree?.path ?? dir)) throw new Error(`The session's folder, ${dir}, is gone.`);
  const login = await loginEnvironment();
  const repository = await (worktree ? Repository.of(worktree, login) : Repository.within(link.allowed(), dir, login));
  await refuseStrays(record.kind, repository.gitFolder);
  return use(repository, worktree);
}

/** Changes take turns, since git fails rather than waits when its index is locked. */
async function changing<Result>(link: SessionLink, id: string, use: Use<Result>): Promise<Result> {
  link.allowed().need("write");
  return withRepository(link, id, (repository, worktree) => inTurn(repository.top, () => use(repository, worktree)));
}

function filesOf(link: SessionLink, id: string): SessionFiles {
  const permissions = link.allowed();
  return new SessionFiles(permissions, allowedDir(permissions, link.own(id).record));
}

function worktreesOf(link: SessionLink): Worktree[] {
  link.allowed();
  return worktreesState.require().worktrees.filter((worktree) => worktree.link === link.id);
}

async function remove(link: SessionLink, worktree: Worktree): Promise<Removal> {
  link.allowed().resolve(worktree.repository);
  const user = link.sessions.running().find(({ record }) => isWithin(worktree.path, record.dir));
  if (user)
    return { removed: false, message: `Kept the worktree ${worktree.path}: a session runs in it. Stop that first.` };
  return removeWorktree(worktree, await loginEnvironment());
}

/** What becomes of the worktree of a session that is being removed. The session goes either way. */
export async function removeWorktreeOf(link: SessionLink, { record }: HeldSession): Promise<Removal | undefined> {
  const worktree = record.worktree && worktreesOf(link).find(({ path }) => path === record.worktree?.path);
  if (!worktree) return undefined;
  return remove(link, worktree).catch((error: unknown) => ({
    removed: false,
    message: `Kept the worktree ${worktree.path}: ${messageOf(error)}`,
  }));
}

const staging = (name: "stage" | "unstage", change: typeof stage) =>
  work[name].handler(({ input: { id, by, paths }, context: { link } }) =>
    audited(link, `git.${name}`, `${id}, by ${by}: ${paths.join(", ") || "all"}`, () =>
      changing(link, id, (repository, worktree) =>
        change(repository, paths).then(() => statusOf(repository, worktree)),
      ),
    ),
  );

export const workRouter = work.router({
  status: work.status.handler(({ input: { id, by }, context: { link } }) =>
    audited(link, "git.status", `${id}, by ${by}`, () => withRepository(link, id, statusOf)),
  ),
  diff: work.diff.handler(({ input: { id, by, ...wanted }, context: { link } }) =>
    audited(link, "git.diff", `${id}, by ${by}: ${[wanted.of, ...wanted.paths].join(", ")}`, async () => {
      link.allowed().need("read");
      return withRepository(link, id, (repository, worktree) => diffOf(repository, wanted, worktree));
    }),
  ),
  stage: staging("stage", stage),
  unstage: staging("unstage", unstage),
  commit: work.commit.handler(({ input: { id, by, message, all }, context: { link } }) =>
    audited(link, "git.commit", `${id}, by ${by}`, () =>
      changing(link, id, async (repository) => ({ commit: await commit(repository, message, all) })),
    ),
  ),
  list: work.list.handler(({ input: { id, by, path, offset }, context: { link } }) =>
    audited(link, "file.list", `${id}, by ${by}: ${path}`, async () => filesOf(link, id).list(path, offset)),
  ),
  read: work.read.handler(({ input: { id, by, ...wanted }, context: { link } }) =>
    audited(link, "file.read", `${id}, by ${by}: ${wanted.path}`, async () => filesOf(link, id).read(wanted)),
  ),
  write: work.write.handler(({ input: { id, by, ...wanted }, context: { link } }) =>
    audited(link, "file.write", `${id}, ${wanted.content.length} characters, by ${by}: ${wanted.path}`, async () =>
      filesOf(link, id).write(wanted),
    ),
  ),
  worktrees: work.worktrees.handler(({ input: { by }, context: { link } }) =>
    audited(link, "worktree.list", `by ${by}`, async () => worktreesOf(link)),
  ),
  removeWorktree: work.removeWorktree.handler(({ input: { name, by }, context: { link } }) =>
    audited(link, "worktree.remove", `${name}, by ${by}`, async () => {
      const worktree = worktreesOf(link).find((known) => known.name === name);
      if (!worktree) throw new Error(`There is no worktree called ${name}. List them with: towline worktree list`);
      const removal = await remove(link, worktree);
      if (!removal.removed) throw new Error(removal.message);
      return removal;
    }),
  ),
});
