import { useEffect, useState } from "preact/hooks";
import { describeElapsed } from "../../../protocol/conversation.ts";
import { otherPaths, revealed } from "../../../protocol/tool-request.ts";
import type { EventOf, Tool } from "../../../protocol/transcript.ts";
import { pathFrom } from "../ui/format.ts";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Status } from "../ui/parts.tsx";
import { Patch } from "./patch.tsx";

const ICONS: Partial<Record<Tool["kind"], IconName>> = {
  read: "eye",
  edit: "edit",
  delete: "close",
  move: "folder",
  search: "search",
  execute: "terminal",
  fetch: "download",
};

export function ToolIcon({ kind }: Pick<Tool, "kind">) {
  return <Icon name={ICONS[kind] ?? "box"} />;
}

/** The time, once a second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function Elapsed({ since }: { since: number }) {
  return <>{describeElapsed(useNow() - since)}</>;
}

/** Exactly what a call does: its command, its changes and its other arguments. `dir` is the session's folder. */
export function ToolRequest({ tool, dir }: { tool: Tool; dir?: string }) {
  const { command, diffs = [], input } = tool;
  const others = otherPaths(tool).join("\n");
  return (
    <>
      {command && <pre class="verbatim command">{revealed(command)}</pre>}
      {diffs.map(({ path, patch }) => (
        <figure class="file-change" key={path}>
          <figcaption class="path">{revealed(pathFrom(dir, path))}</figcaption>
          <Patch patch={patch} />
        </figure>
      ))}
      {input && <pre class="verbatim muted">{revealed(input)}</pre>}
      {others && <pre class="verbatim muted">{revealed(others)}</pre>}
    </>
  );
}

interface ToolCallProps {
  call: EventOf<"tool">;
  isWaiting: boolean;
  dir: string;
}

export function ToolCall({ call, isWaiting, dir }: ToolCallProps) {
  const [chosen, choose] = useState<boolean>();
  const { title, status, since, output, diffs } = call;
  const isOpen = chosen ?? (diffs !== undefined && status === "completed");
  return (
    <div class="tool-call">
      <button type="button" class="tool-head" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <ToolIcon kind={call.kind} />
        <span class="clip">{revealed(title)}</span>
        {status === "running" && isWaiting && <Status tone="warn">Waiting</Status>}
        {status === "running" && !isWaiting && (
          <Status tone="busy">
            <Elapsed since={since} />
          </Status>
        )}
        {status === "failed" && <Status tone="bad">Failed</Status>}
        {status === "unfinished" && <Status tone="idle">No result</Status>}
        <Icon name="next" />
      </button>
      {isOpen && (
        <div class="tool-body">
          <ToolRequest tool={call} dir={dir} />
          {output && <pre class="verbatim">{output.replace(/^```\w*\n(.*)\n```\s*$/s, "$1")}</pre>}
        </div>
      )}
    </div>
  );
}
