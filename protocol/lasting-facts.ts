import type { Session } from "./api/sessions.ts";

const LASTING = ["id", "kind", "acp", "dir", "worktree", "project", "name", "created", "startedBy", "ending"] as const;
type LastingFacts = Pick<Session, (typeof LASTING)[number]>;

/** What is true of a session whether or not anything can vouch for it. */
export function lastingFacts(session: LastingFacts): LastingFacts {
  return Object.fromEntries(LASTING.map((fact) => [fact, session[fact]])) as LastingFacts;
}
