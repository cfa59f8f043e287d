import { useEffect } from "preact/hooks";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { sessionName } from "../sessions/session-state.ts";
import { Button } from "../ui/button.tsx";
import { Section } from "../ui/page.tsx";
import { Notice, Time } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";
import { worktrees } from "./queries.ts";

export function Worktrees() {
  const isOwner = useIsOwner();
  const { data = [], error } = useLive(worktrees);
  const inWorktrees = useLive(sessions).data?.filter(({ worktree }) => worktree) ?? [];
  useEffect(() => void worktrees.refresh(), [inWorktrees.length]);
  if (data.length === 0 && !error) return null;
  return (
    <Section title="Worktrees">
      {error && <Notice tone="bad">{error}</Notice>}
      <ul class="card rows">
        {data.map(({ machine, name, branch, path, created }) => {
          const session = inWorktrees.find((each) => each.machine === machine && each.worktree?.path === path);
          const remove = async (): Promise<void> => toast((await api().worktree.remove({ machine, name })).message);
          return (
            <li class="row" key={machine + path}>
              <div class="row-text">
                <strong class="clip">{branch}</strong>
                <small class="clip" title={path}>
                  {machine} · made <Time at={created} /> ·{" "}
                  {session ? (
                    <a href={href("sessions", session.id)}>{sessionName(session)}</a>
                  ) : (
                    <span class="path">{path}</span>
                  )}
                </small>
              </div>
              {isOwner && (!session || session.ending) && (
                <Button label={`Remove ${branch}`} onClick={remove}>
                  Remove
                </Button>
              )}
            </li>
          );
        })}
      </ul>
    </Section>
  );
}
