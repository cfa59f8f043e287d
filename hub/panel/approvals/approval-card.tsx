import { useEffect, useState } from "preact/hooks";
import type { Approval } from "../../../protocol/api/agents.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { sessionName } from "../../../protocol/choose-session.ts";
import { describeKind } from "../../../protocol/conversation.ts";
import { revealed } from "../../../protocol/tool-request.ts";
import { Elapsed, ToolIcon, ToolRequest } from "../chat/tool-call.tsx";
import { api, useIsOwner } from "../data/connection.ts";
import { href } from "../data/route.ts";
import { Button } from "../ui/button.tsx";

/** A request that appears or moves under a finger on its way down, as in a double click, must not be answered by it. */
const ARMED_MS = 400;

interface ApprovalCardProps {
  approval: Approval;
  /** The requests that it is listed with. */
  among: Approval[];
  session?: Session;
  /** Whether to say which session asks. */
  named?: boolean;
}

export function ApprovalCard({ approval, among, session, named }: ApprovalCardProps) {
  const { id, title, at, options, command, diffs, output, machine } = approval;
  const isOwner = useIsOwner();
  const listing = among.map((each) => each.id).join();
  const [settled, settle] = useState("");
  useEffect(() => void setTimeout(() => settle(listing), ARMED_MS), [listing]);
  const isOffline = session?.state === "offline";
  const [allowing, denying] = [true, false].map((allows) =>
    options.find((option) => option.allows === allows && !option.always),
  );
  const answer = (allows: boolean, option?: string) => ({
    disabled: settled !== listing || isOffline,
    onClick: () => api().approval[allows ? "allow" : "deny"]({ id, option }),
  });
  return (
    <article class="card approval" aria-label={`Approval: ${title}`}>
      <header>
        <span class="tile">
          <ToolIcon kind={approval.kind} />
        </span>
        <div class="row-text">
          <h2>
            {named && session ? <a href={href("sessions", session.id)}>{sessionName(session)}</a> : "The agent"} wants
            to {describeKind(approval)}
          </h2>
          <small>
            {named && `${machine} · ${session?.dir} · `}waiting for <Elapsed since={at} />
          </small>
        </div>
      </header>
      {!(command && title.includes(command)) && !diffs && <p>{revealed(title)}</p>}
      <ToolRequest tool={approval} dir={session?.dir} />
      {output && !approval.input?.includes(output) && <pre class="verbatim muted">{revealed(output)}</pre>}
      {isOffline && <small>Its machine cannot be reached. You can answer once it is back.</small>}
      {isOwner && (
        <footer class="actions">
          {allowing && (
            <Button look="primary" icon="check" {...answer(true)}>
              Allow
            </Button>
          )}
          <Button icon="close" {...answer(false)}>
            Deny
          </Button>
          {options
            .filter((option) => option !== allowing && option !== denying)
            .map((option) => (
              <Button key={option.id} look="quiet" {...answer(option.allows, option.id)}>
                {option.name}
              </Button>
            ))}
        </footer>
      )}
    </article>
  );
}
