import type { HostStart } from "../../protocol/session-host-contract.ts";
import { allowedDir } from "../../state/session-places.ts";
import { worktreeAt } from "../../state/worktrees.ts";
import type { HeldSession } from "./held-session.ts";
import { openSession, seedOf } from "./projects/seeding.ts";
import type { SessionLink } from "./session-link.ts";
import type { Wanted } from "./sessions.ts";
import { startInWorktree } from "./work/start.ts";

export const FIRST_SIZE = { cols: 120, rows: 36 };

/** Starts a session within the link's limits, with its worktree, its project's notes and its first message. */
export async function startSession(link: SessionLink, request: HostStart, forOwner = false): Promise<HeldSession> {
  const { kind, dir = ".", name, mode, model, prompt, caps, project, worktree, branch, base, by } = request;
  const permissions = link.allowed(forOwner);
  if (!worktree && (branch ?? base) !== undefined)
    throw new Error("A branch or a base is for a session with its own worktree. Add --worktree.");
  const asked = permissions.absolute(dir);
  const joined = worktree ? undefined : worktreeAt(link.id, asked);
  const seed = project && seedOf(link.id, project);
  const wanted: Wanted = {
    link: link.id,
    kind,
    dir: joined ? allowedDir(permissions, { link: link.id, dir: asked, worktree: joined }) : permissions.resolve(dir),
    worktree: joined,
    name,
    startedBy: by,
    mode,
    model,
    caps,
    cols: request.cols ?? FIRST_SIZE.cols,
    rows: request.rows ?? FIRST_SIZE.rows,
    project: project && { id: project.id, name: project.name },
    seed,
    acp: (mode ?? model ?? prompt) === undefined ? undefined : true,
  };
  const found = await link.kinds.require(kind);
  const session = await link.contexts.whenInStep(wanted.project, () =>
    worktree
      ? startInWorktree(link.sessions, wanted, { permissions, login: found.env, branch, base })
      : link.sessions.start(wanted),
  );
  await openSession(session, found.kind, { seed, prompt, by });
  return session;
}
