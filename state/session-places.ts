// The folders that a session works in.
import { createHash } from "node:crypto";
import { realPath, workFolder } from "../platform/paths.ts";
import { slug } from "../platform/text.ts";
import type { ProjectReference } from "../protocol/session-work.ts";
import { type Permissions, Refusal } from "./permissions.ts";
import type { SessionRecord } from "./sessions.ts";

type Placed = Pick<SessionRecord, "link" | "dir" | "worktree" | "project">;

/** The real path of a session's folder, or a refusal. A worktree is open for as long as its repository is. */
export function allowedDir(permissions: Permissions, { dir, worktree }: Placed): string {
  if (!worktree) return permissions.resolve(dir);
  permissions.resolve(worktree.repository);
  if (realPath(dir) !== dir) throw new Refusal(`Refused: ${dir} has become a link. Start a new session.`);
  return dir;
}

/** Where a project's notes are on this machine. No hub can name the folder of another's project. */
export function contextFolder(link: string, { id, name }: ProjectReference): string {
  const digest = createHash("sha256").update(`${link}\0${id}`).digest("hex").slice(0, 12);
  return workFolder("context", `${slug(name)}-${digest}`);
}

/** All that a session needs to write to. */
export function foldersOf({ link, dir, worktree, project }: Placed): string[] {
  return [
    ...(worktree ? [worktree.path, worktree.gitFolder] : [dir]),
    ...(project ? [contextFolder(link, project)] : []),
  ];
}
