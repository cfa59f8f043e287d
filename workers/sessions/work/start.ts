import { mkdirSync, statSync } from "node:fs";
import path from "node:path";
import type { Environment } from "../../../platform/login-environment.ts";
import { realPathIn } from "../../../platform/versioned-file.ts";
import type { Permissions } from "../../../state/permissions.ts";
import type { HeldSession } from "../held-session.ts";
import type { Sessions, Wanted } from "../sessions.ts";
import { Repository } from "./repository.ts";
import { refuseStrays } from "./strays.ts";
import { createWorktree, removeWorktree } from "./worktrees.ts";

/** Starts a session at the place in a new worktree that answers to `wanted.dir`. A failure leaves no worktree. */
export async function startInWorktree(
  sessions: Sessions,
  wanted: Wanted,
  {
    permissions,
    login,
    branch,
    base,
  }: { permissions: Permissions; login: Environment; branch?: string; base?: string },
): Promise<HeldSession> {
  if (!statSync(wanted.dir, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${wanted.dir} is not a folder on this machine. Choose one in a git repository.`);
  const repository = await Repository.within(permissions, wanted.dir, login);
  await refuseStrays(wanted.kind, repository.gitFolder);
  const worktree = await createWorktree(repository, {
    link: wanted.link,
    login,
    label: wanted.name ?? wanted.kind,
    branch,
    base,
  });
  try {
    const dir = realPathIn(worktree.path, path.relative(repository.top, wanted.dir)) ?? worktree.path;
    // Git does not carry a folder that holds no tracked file.
    mkdirSync(dir, { recursive: true });
    return await sessions.start({ ...wanted, dir, worktree });
  } catch (error) {
    await removeWorktree(worktree, login).catch(() => {});
    throw error;
  }
}
