import { useMemo } from "preact/hooks";
import { describeAnswer, describeTurnEnd } from "../../../protocol/conversation.ts";
import type { Answer, EventOf, TranscriptEvent } from "../../../protocol/transcript.ts";
import { Icon } from "../ui/icon.tsx";
import { Notice, Time } from "../ui/parts.tsx";
import { AttachedFile } from "./attachments.tsx";
import { Markdown } from "./markdown.tsx";
import { ToolCall } from "./tool-call.tsx";

interface EntryProps {
  entry: TranscriptEvent;
  session: string;
  dir: string;
  /** Whether it is a tool call that waits for approval. */
  isWaiting: boolean;
}

/** An entry is replaced when it changes, so all the others are left as they were drawn. */
export function Entry(props: EntryProps) {
  return useMemo(() => draw(props), [props.entry, props.isWaiting]);
}

function draw({ entry, session, dir, isWaiting }: EntryProps) {
  switch (entry.type) {
    case "prompt":
      return (
        <div class="prompt">
          {entry.text && <p class="bubble">{entry.text}</p>}
          <div class="actions">
            {entry.attachments.map((attached) => (
              <AttachedFile key={attached.file} session={session} attached={attached} />
            ))}
          </div>
          <small>
            {entry.by} · <Time at={entry.at} />
          </small>
        </div>
      );
    case "message":
      return <Markdown text={entry.text} />;
    case "thought":
      return (
        <details class="thought muted">
          <summary>Thinking</summary>
          <Markdown text={entry.text} />
        </details>
      );
    case "tool":
      return <ToolCall call={entry} isWaiting={isWaiting} dir={dir} />;
    case "plan":
      return <Plan steps={entry.steps} />;
    case "approval":
      return entry.answer ? <Answered answer={entry.answer} title={entry.title} /> : null;
    case "answer":
      return <Answered answer={entry} />;
    case "turn":
      if (entry.reason === "end_turn") return null;
      return entry.error ? (
        <Notice tone="bad">{describeTurnEnd(entry)}</Notice>
      ) : (
        <p class="aside">{describeTurnEnd(entry)}</p>
      );
    case "notice":
      if (entry.level === "info" && !entry.detail) return <p class="aside">{entry.text}</p>;
      return (
        <Notice tone={entry.level === "info" ? "idle" : "warn"}>
          {entry.text}
          {entry.detail && <pre class="verbatim">{entry.detail}</pre>}
        </Notice>
      );
    case "started":
      return entry.again ? <p class="aside">The agent was started again.</p> : null;
    case "ended":
      return <p class="aside">The session has ended: {entry.reason}.</p>;
  }
}

export function Answered({ answer, title }: { answer: Answer; title?: string }) {
  const words = describeAnswer(answer);
  return (
    <p
      class="answered"
      data-tone={{ allowed: "good", denied: "bad", cancelled: "idle" }[answer.decision]}
      title={title}
    >
      <Icon name={answer.decision === "allowed" ? "check" : "close"} />
      <span>
        {words.charAt(0).toUpperCase() + words.slice(1)}
        {answer.option && ` · ${answer.option}`}
      </span>
    </p>
  );
}

function Plan({ steps }: Pick<EventOf<"plan">, "steps">) {
  const done = steps.filter(({ status }) => status === "completed").length;
  return (
    <section class="card plan" aria-label="Plan">
      <p class="eyebrow">
        Plan · {done} of {steps.length} done
      </p>
      <ol>
        {steps.map(({ text, status }, index) => (
          <li key={index} data-status={status}>
            <Icon name={status === "completed" ? "check" : status === "in_progress" ? "next" : "circle"} />
            <span class="unseen">{status.replace("_", " ")}:</span>
            {text}
          </li>
        ))}
      </ol>
    </section>
  );
}
