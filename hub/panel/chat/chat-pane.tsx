import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { AgentStatus } from "../../../protocol/agent-status.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { describeDelay } from "../../../protocol/conversation.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { approvals } from "../data/queries.ts";
import { useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { Notice, Status } from "../ui/parts.tsx";
import { Composer } from "./composer.tsx";
import { Entry } from "./entry.tsx";
import { LiveTranscript } from "./live-transcript.ts";
import { useNow } from "./tool-call.tsx";

const NEAR_PX = 40;
const READ_AHEAD_PX = 400;

export function ChatPane({ session }: { session: Session }) {
  const { id, dir, state, agent } = session;
  const transcript = useMemo(() => new LiveTranscript(id), [id]);
  useEffect(() => transcript.watch(), [transcript]);
  const { entries, hasEarlier, error } = useStore(transcript);
  const waiting = useLive(approvals).data?.filter((approval) => approval.session === id) ?? [];
  const isOwner = useIsOwner();
  const { room, isAtEnd, onScroll, toEnd } = useScroll(transcript, entries?.[0]?.seq);
  return (
    <div class="chat-pane">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard. */}
      <section class="chat-room" aria-label="Conversation" tabIndex={0} ref={room} onScroll={onScroll}>
        <div class="chat">
          {error && <Notice tone="bad">{error}</Notice>}
          {hasEarlier && (
            <Button look="quiet" onClick={() => transcript.readEarlier()}>
              Show earlier
            </Button>
          )}
          {entries?.length === 1 && agent?.phase === "ready" && (
            <p class="aside">The agent is ready. What should it do?</p>
          )}
          {entries?.map((entry) => (
            <Entry
              key={entry.seq}
              entry={entry}
              session={id}
              dir={dir}
              isWaiting={entry.type === "tool" && waiting.some(({ tool }) => tool === entry.id)}
            />
          ))}
          {waiting.map((approval) => (
            <ApprovalCard key={approval.id} approval={approval} among={waiting} session={session} />
          ))}
          {agent && agent.phase !== "ready" && waiting.length === 0 && <Progress agent={agent} />}
          {state === "offline" && (
            <Notice tone="warn">Its machine cannot be reached. What happens meanwhile is shown when it is back.</Notice>
          )}
          {agent?.queue.map((queued) => (
            <div class="prompt queued" key={queued.id}>
              <p class="bubble">{queued.text || "An attachment"}</p>
              <small class="inline">
                Queued by {queued.by}
                {isOwner && (
                  <Button
                    look="quiet"
                    icon="close"
                    label="Take it out of the queue"
                    onClick={() => api().agent.unqueue({ id, message: queued.id })}
                  />
                )}
              </small>
            </div>
          ))}
        </div>
      </section>
      <div class="chat-foot">
        {!isAtEnd && (
          <div class="to-end">
            <Button icon="download" onClick={toEnd}>
              {waiting.length > 0 ? "It needs your approval" : "Latest"}
            </Button>
          </div>
        )}
        {isOwner && state !== "ended" && <Composer session={session} onSent={toEnd} />}
      </div>
    </div>
  );
}

function Progress({ agent }: { agent: AgentStatus }) {
  // Each running call shows its own time.
  const delay = describeDelay({ ...agent, tools: [] }, useNow()) ?? "working";
  const tone = agent.phase === "waiting" || agent.quietSince !== undefined ? "warn" : "busy";
  return <Status tone={tone}>{delay.charAt(0).toUpperCase() + delay.slice(1)}</Status>;
}

/** Stays at the end while the reader is there, and keeps their place when earlier entries arrive above it. */
function useScroll(transcript: LiveTranscript, firstSeq: number | undefined) {
  const room = useRef<HTMLElement>(null);
  const last = useRef({ top: 0, fromEnd: 0 });
  const [isAtEnd, setAtEnd] = useState(true);
  const mark = (atEnd: boolean): void => {
    transcript.isAtEnd = atEnd;
    setAtEnd(atEnd);
  };
  const toEnd = (): void => {
    mark(true);
    room.current?.scrollTo(0, room.current.scrollHeight);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => transcript.isAtEnd && toEnd());
    for (const element of [room.current, room.current?.firstElementChild]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, [transcript]);
  useLayoutEffect(() => {
    if (!transcript.isAtEnd) room.current?.scrollTo(0, room.current.scrollHeight - last.current.fromEnd);
  }, [transcript, firstSeq]);

  function onScroll(): void {
    if (!room.current) return;
    const { scrollTop: top, scrollHeight, clientHeight } = room.current;
    // Content that grows moves the end away too, so only a move upwards leaves it.
    if (scrollHeight - top - clientHeight < NEAR_PX) mark(true);
    else if (top < last.current.top) mark(false);
    last.current = { top, fromEnd: scrollHeight - top };
    if (top < READ_AHEAD_PX && !transcript.isAtEnd) transcript.readEarlier().catch(() => {});
  }
  return { room, isAtEnd, onScroll, toEnd };
}
