import type { Session, SessionState } from "../../../protocol/api/sessions.ts";
import { useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { machines, sessions } from "../data/queries.ts";
import { AddMachineButton } from "../machines/add-machine.tsx";
import { Button } from "../ui/button.tsx";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty } from "../ui/parts.tsx";
import { removeSessions } from "./remove-sessions.ts";
import { SessionList } from "./session-list.tsx";
import { StartSessionButton } from "./start-session.tsx";

/** Working and idle share a group, so that rows do not jump as agents pause and go on. */
const GROUPS: [string, SessionState[]][] = [
  ["Needs you", ["attention"]],
  ["Running", ["working", "idle", "moving"]],
  ["Out of reach", ["offline"]],
  ["Ended", ["ended"]],
];

const COUNTED: [SessionState, string][] = [
  ["attention", "waiting for you"],
  ["working", "working"],
  ["idle", "idle"],
  ["offline", "out of reach"],
];

export function SessionsPage() {
  const answer = useLive(sessions);
  const inState = (...states: SessionState[]): Session[] =>
    answer.data?.filter(({ state }) => states.includes(state)) ?? [];
  const summary = COUNTED.flatMap(([state, words]) =>
    inState(state).length ? `${inState(state).length} ${words}` : [],
  );
  const isOwner = useIsOwner();
  return (
    <Page
      title="Sessions"
      summary={summary.join(" · ") || "Agents and shells on your own machines."}
      actions={answer.data?.length ? <StartSessionButton /> : null}
    >
      <Answer to={answer}>{(all) => all.length === 0 && <NoSessions />}</Answer>
      {GROUPS.map(
        ([title, states]) =>
          inState(...states).length > 0 && (
            <Section
              key={title}
              title={title}
              actions={
                isOwner &&
                states.includes("ended") && (
                  <Button look="quiet" onClick={() => removeSessions(inState("ended"))}>
                    Clear
                  </Button>
                )
              }
            >
              <SessionList sessions={inState(...states)} />
            </Section>
          ),
      )}
    </Page>
  );
}

function NoSessions() {
  const linked = useLive(machines).data;
  if (!linked) return null;
  return linked.length === 0 ? (
    <Empty icon="machine" title="Start with a machine" actions={<AddMachineButton />}>
      Sessions run on computers that you own. Link one with a single command, and its coding agents can be started from
      here.
    </Empty>
  ) : (
    <Empty icon="terminal" title="No sessions yet" actions={<StartSessionButton />}>
      Choose a machine and an agent. It keeps running when you close this page, and any browser can pick it up again.
    </Empty>
  );
}
