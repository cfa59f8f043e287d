import { sessionName } from "../../../protocol/choose-session.ts";
import { Answered } from "../chat/entry.tsx";
import { ToolIcon } from "../chat/tool-call.tsx";
import { useIsOwner } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { approvals, sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { Button } from "../ui/button.tsx";
import { openDialog } from "../ui/dialog.tsx";
import { count } from "../ui/format.ts";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty, Time } from "../ui/parts.tsx";
import { ApprovalCard } from "./approval-card.tsx";
import { NotificationSettings } from "./notification-settings.tsx";

const history = new LiveQuery(["approval"], (api) => api.approval.history({}));

export function ApprovalsPage() {
  const waiting = useLive(approvals);
  const answered = useLive(history).data ?? [];
  const known = new Map(useLive(sessions).data?.map((session) => [session.id, session]));
  const notifications = useIsOwner() && (
    <Button icon="bell" onClick={() => openDialog(<NotificationSettings />)}>
      Notifications
    </Button>
  );
  return (
    <Page
      title="Approvals"
      summary={
        waiting.data?.length
          ? `${count(waiting.data.length, "request")} waiting for you`
          : "What agents ask, on all machines."
      }
      actions={notifications}
    >
      <Answer to={waiting}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="check" title="Nothing waits for you">
              When an agent wants to run a command or change a file, it waits here for as long as you need.
            </Empty>
          ) : (
            all.map((approval) => (
              <ApprovalCard
                key={approval.id}
                approval={approval}
                among={all}
                session={known.get(approval.session)}
                named
              />
            ))
          )
        }
      </Answer>
      {answered.length > 0 && (
        <Section title="Answered">
          <ul class="card rows">
            {answered.map(({ id, kind, title, command, session: sessionId, machine, answer }) => {
              const session = known.get(sessionId);
              return (
                <li class="row" key={id}>
                  <ToolIcon kind={kind} />
                  <div class="row-text">
                    <a class="row-link clip" href={href("sessions", sessionId)}>
                      {command ?? title}
                    </a>
                    <small class="clip">{session ? `${sessionName(session)} · ${machine}` : machine}</small>
                  </div>
                  {answer && (
                    <div class="row-end">
                      <Answered answer={{ ...answer, option: undefined }} />
                      <Time at={answer.at} />
                    </div>
                  )}
                </li>
              );
            })}
          </ul>
        </Section>
      )}
    </Page>
  );
}
