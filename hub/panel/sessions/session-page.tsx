import type { Session } from "../../../protocol/api/sessions.ts";
import { NewToken } from "../access/new-token.tsx";
import { ChatPane } from "../chat/chat-pane.tsx";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { useLooking } from "../data/notifications.ts";
import { sessions } from "../data/queries.ts";
import { go, href } from "../data/route.ts";
import { FenceTags, LimitsButton } from "../fleet/limits.tsx";
import { ChangesButton } from "../projects/changes.tsx";
import { TerminalPane } from "../terminal/terminal-pane.tsx";
import { Button } from "../ui/button.tsx";
import { confirmThen, openDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Answer, Page, useTitle } from "../ui/page.tsx";
import { Empty } from "../ui/parts.tsx";
import { ChangeMachineButton, MoveNotice } from "./change-machine.tsx";
import { removeSessions } from "./remove-sessions.ts";
import { Restored, SessionPlace, SessionStatus } from "./session-list.tsx";
import { sessionName, startedHere } from "./session-state.ts";
import { startSession } from "./start-session.tsx";

export function SessionPage({ id }: { id: string }) {
  const answer = useLive(sessions);
  const session = answer.data?.find((each) => each.id === id);
  if (session) return <OpenSession session={session} />;
  return (
    <Page title="Session" back={{ href: href("sessions"), label: "Sessions" }}>
      <Answer to={answer}>
        {() => (
          <Empty icon="terminal" title="This session is gone">
            It has ended and was cleared from the list, or its machine was revoked.
          </Empty>
        )}
      </Answer>
    </Page>
  );
}

function OpenSession({ session }: { session: Session }) {
  useTitle(sessionName(session));
  useLooking(session.id);
  const isOwner = useIsOwner();
  return (
    <div class="session">
      <header class="session-head">
        <a class="button quiet bare session-back" href={href("sessions")} aria-label="All sessions">
          <Icon name="back" />
        </a>
        <div class="row-text">
          <h1 class="clip">{sessionName(session)}</h1>
          <SessionPlace session={session} />
        </div>
        <FenceTags session={session} />
        <Restored session={session} />
        <SessionStatus session={session} />
        <ChangesButton session={session} />
        {isOwner && <SessionActions session={session} />}
      </header>
      <MoveNotice session={session} />
      {session.acp ? (
        <ChatPane session={session} />
      ) : (
        <TerminalPane id={session.id} takeSize={startedHere.has(session.id)} />
      )}
    </div>
  );
}

function SessionActions({ session }: { session: Session }) {
  const { id, machine, kind, dir, name, project } = session;
  const stop = (): void =>
    confirmThen(
      `Stop ${name ?? "this session"}?`,
      `This ends ${kind} on ${machine}, and every process that it started. Its files stay as they are.`,
      "Stop session",
      () => api().session.stop({ id }),
    );
  return session.state === "ended" ? (
    <div class="actions">
      <Button
        icon="play"
        label="Start again"
        onClick={() => startSession({ machine, kind, dir, name, project: project?.id, caps: session.fence?.caps })}
      >
        Start again
      </Button>
      <Button icon="close" label="Remove" onClick={() => removeSessions([session], () => go("sessions"))}>
        Remove
      </Button>
    </div>
  ) : (
    <div class="actions">
      <LimitsButton session={session} />
      <ChangeMachineButton session={session} />
      <Button icon="link" label="Share" onClick={() => openDialog(<NewToken session={id} />)}>
        Share
      </Button>
      <Button icon="stop" label="Stop" onClick={stop}>
        Stop
      </Button>
    </div>
  );
}
