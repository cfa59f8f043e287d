import { useMemo, useState } from "preact/hooks";
import type { Activity } from "../../../protocol/api/events.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { sessionName } from "../sessions/session-state.ts";
import { Button } from "../ui/button.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty } from "../ui/parts.tsx";

const PAGE_SIZE = 100;

const FAMILY_ICONS = new Map<string | undefined, IconName>([
  ["command", "terminal"],
  ["file", "folder"],
  ["git", "branch"],
  ["machine", "machine"],
  ["note", "folder"],
  ["project", "folder"],
  ["sandbox", "box"],
  ["session", "terminal"],
  ["software", "download"],
  ["sync", "sync"],
  ["token", "key"],
  ["upgrade", "download"],
  ["workspace", "folder"],
  ["worktree", "branch"],
]);

/** An action that is not here is shown by its name. */
const PHRASES = new Map([
  ["command.placed", "handed a command to"],
  ["file.written", "wrote a file in"],
  ["git.committed", "committed in"],
  ["git.staged", "staged changes in"],
  ["git.unstaged", "unstaged changes in"],
  ["machine.enrolled", "was linked"],
  ["machine.granted", "changed the grant of"],
  ["machine.revoked", "revoked the machine"],
  ["machine.left", "dropped the link of"],
  ["note.deleted", "deleted the note"],
  ["note.written", "wrote the note"],
  ["project.archived", "archived the project"],
  ["project.created", "created the project"],
  ["project.restored", "restored the project"],
  ["project.updated", "changed the project"],
  ["session.attached", "attached to"],
  ["session.detached", "detached from"],
  ["session.ended", "reported the end of"],
  ["session.limited", "changed the limits of"],
  ["session.restored", "restored"],
  ["session.sent", "sent text to"],
  ["session.started", "started"],
  ["session.stopped", "stopped"],
  ["software.changed", "changed the agent software on"],
  ["sync.autoheal", "changed autoheal for"],
  ["sync.clean", "cleared build output on"],
  ["sync.enrolled", "was paired"],
  ["sync.flush", "flushed sync with"],
  ["sync.ignore", "ignored a port on"],
  ["sync.mirror", "changed port mirroring for"],
  ["sync.pause", "paused sync with"],
  ["sync.refill", "brought files back with"],
  ["sync.resolve", "resolved a conflict with"],
  ["sync.resume", "resumed sync with"],
  ["sync.revoked", "ended the pairing of"],
  ["sync.unignore", "stopped ignoring a port on"],
  ["token.created", "created the token"],
  ["token.revoked", "revoked the token"],
  ["upgrade.approved", "approved an upgrade of"],
  ["upgrade.done", "finished the upgrade of"],
  ["upgrade.failed", "could not upgrade"],
  ["workspace.confirmed", "confirmed"],
  ["workspace.restored", "restored"],
  ["worktree.removed", "removed the worktree"],
]);

export function ActivityPage() {
  /** The cursor of each page that was left for an older one. */
  const [cursors, setCursors] = useState<number[]>([]);
  const before = cursors.at(-1);
  const query = useMemo(
    () => new LiveQuery(["event"], (api) => api.event.query({ before, limit: PAGE_SIZE })),
    [before],
  );
  const answer = useLive(query);
  const oldest = answer.data?.[PAGE_SIZE - 1];
  return (
    <Page title="Activity" summary="Who did what on this hub. Keystrokes and terminal output are never recorded.">
      <Answer to={answer}>
        {(events) =>
          events.length === 0 ? (
            <Empty icon="activity" title="Nothing here">
              Enrolments, sessions, viewers, tokens and updates are listed as they happen.
            </Empty>
          ) : (
            <Days events={events} />
          )
        }
      </Answer>
      <div class="actions">
        {before && <Button onClick={() => setCursors(cursors.slice(0, -1))}>Newer</Button>}
        {oldest && <Button onClick={() => setCursors([...cursors, oldest.id])}>Older</Button>}
      </div>
    </Page>
  );
}

function Days({ events }: { events: Activity[] }) {
  const dayOf = (at: number): string => new Date(at).toLocaleDateString(undefined, { dateStyle: "full" });
  return [...new Set(events.map(({ at }) => dayOf(at)))].map((day) => (
    <Section key={day} title={day === dayOf(Date.now()) ? "Today" : day}>
      <ol class="card rows">
        {events.map((event) => dayOf(event.at) === day && <Entry key={event.id} event={event} />)}
      </ol>
    </Section>
  ));
}

function Entry({ event: { at, actor, action, subject, detail } }: { event: Activity }) {
  const session = useLive(sessions).data?.find(({ id }) => id === subject);
  return (
    <li class="row entry">
      <Icon name={FAMILY_ICONS.get(action.split(".")[0]) ?? "activity"} />
      <p class="row-text">
        <span>
          <strong>{actor}</strong> {PHRASES.get(action) ?? action.replace(".", " ")}{" "}
          {session && <a href={href("sessions", session.id)}>{sessionName(session)}</a>}
          {!session && !(subject === actor && action.endsWith(".enrolled")) && <strong>{subject}</strong>}
        </span>
        {detail && <small>{detail}</small>}
      </p>
      <time class="row-end" dateTime={new Date(at).toJSON()}>
        {new Date(at).toLocaleTimeString(undefined, { timeStyle: "short" })}
      </time>
    </li>
  );
}
