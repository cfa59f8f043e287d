import type { Session } from "../../../protocol/api/sessions.ts";
import { describeDelay } from "../../../protocol/conversation.ts";
import { useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { machines } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { useStore } from "../data/store.ts";
import { FenceTags } from "../fleet/limits.tsx";
import { count, shortPath } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { clock, Status, Tag, Time } from "../ui/parts.tsx";
import { SESSION_LOOKS, sessionName } from "./session-state.ts";

export function SessionList({ sessions }: { sessions: Session[] }) {
  return (
    <ul class="card rows">
      {sessions.map((session) => (
        <SessionRow key={session.id} session={session} />
      ))}
    </ul>
  );
}

export function SessionStatus({ session }: { session: Session }) {
  const { tone, label } = SESSION_LOOKS[session.state];
  return <Status tone={tone}>{label}</Status>;
}

/** What runs, where. */
export function SessionPlace({ session: { kind, machine, dir, worktree, project } }: { session: Session }) {
  const home = useLive(machines, useIsOwner()).data?.find(({ name }) => name === machine)?.facts?.home;
  return (
    <small class="clip" title={dir}>
      {project && `${project.name} · `}
      {kind} · {machine} · {shortPath(worktree?.repository ?? dir, home)}
      {worktree && ` · ${worktree.branch}`}
    </small>
  );
}

export function Restored({ session }: { session: Session }) {
  if (!session.restored) return null;
  return <Tag title="Its machine rebooted, so it was started again.">Restored</Tag>;
}

function SessionRow({ session }: { session: Session }) {
  const { id, state, ending, notice, title, viewers, created, agent } = session;
  useStore(clock);
  const unreachable = state === "offline" ? "Its machine cannot be reached. It may still be running." : undefined;
  return (
    <li class="row session-row" data-state={state}>
      <SessionStatus session={session} />
      <div class="row-text">
        <a class="row-link clip" href={href("sessions", id)}>
          {sessionName(session)}
        </a>
        <SessionPlace session={session} />
      </div>
      <p class="session-note clip">
        {ending?.reason ?? unreachable ?? notice ?? describeDelay(agent, Date.now()) ?? title}
      </p>
      <div class="row-end">
        <FenceTags session={session} />
        <Restored session={session} />
        {viewers.length > 0 && (
          <span class="inline" title={viewers.map(({ name }) => name).join(", ")}>
            <Icon name="eye" />
            <span aria-hidden="true">{viewers.length}</span>
            <span class="unseen">{count(viewers.length, "viewer")}</span>
          </span>
        )}
        <Time at={ending?.at ?? created} />
      </div>
    </li>
  );
}
