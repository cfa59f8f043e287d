import type { ContentBlock, Diff, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { structuredPatch } from "diff";
import { shellWord } from "../../../platform/text.ts";
import type { AgentStatus } from "../../../protocol/agent-status.ts";
import type { NewEvent, Tool } from "../../../protocol/transcript.ts";
import { clip } from "./clip.ts";
import { isPathName, namedPaths } from "./named-paths.ts";

const MAX_OUTPUT = 64 * 1024;
/** What a person is asked to approve is cut only when it is longer than anyone reads. */
const MAX_EXACT = 1024 * 1024;
const MAX_TITLE = 300;
const DIFF_MS = 250;
const LISTED_TOOLS = 10;
const KEPT_CALLS = 1000;

type ToolEvent = Extract<NewEvent, { type: "tool" }>;

/** The tool calls of a turn. ACP sends each as a series of changes. */
export class ToolCalls {
  private readonly calls = new Map<string, ToolEvent>();
  /** The calls whose command is their latest title. */
  private readonly titled = new WeakSet<ToolEvent>();

  constructor(private readonly record: (event: NewEvent) => void) {}

  get running(): AgentStatus["tools"] {
    const running = [...this.calls.values()].filter(({ status }) => status === "running");
    return running.slice(0, LISTED_TOOLS).map(({ id, title, since }) => ({ id, title, since }));
  }

  /** Gives all that is known of the call. */
  update(update: ToolCallUpdate): ToolEvent {
    const id = update.toolCallId.slice(0, MAX_TITLE);
    const before = this.calls.get(id);
    const told = describe(update, before);
    // A title is cut short, and for some agents it is the only place that has the command.
    const isTitled = !update.rawInput && (!before?.command || this.titled.has(before));
    if (isTitled && (told.kind ?? before?.kind) === "execute") told.command = clipped(update.title, MAX_EXACT);
    const changes = Object.entries(told).filter(
      ([field, value]) =>
        value !== undefined && JSON.stringify(value) !== JSON.stringify(before?.[field as keyof Tool]),
    );
    const fresh = {
      type: "tool",
      id,
      title: "A tool call",
      kind: "other",
      status: "running",
      since: Date.now(),
    } as const;
    const call: ToolEvent = { ...fresh, ...before, ...Object.fromEntries(changes) };
    this.calls.set(id, call);
    if (isTitled) this.titled.add(call);
    if (!before || changes.length > 0) this.record({ ...headOf(call), ...Object.fromEntries(changes) });
    if (this.calls.size > KEPT_CALLS) this.calls.delete(this.calls.keys().next().value ?? id);
    return call;
  }

  /** The calls that are `waiting` for an answer outlast the turn. */
  endTurn(waiting: string[]): void {
    for (const call of this.calls.values()) {
      if (waiting.includes(call.id)) continue;
      if (call.status === "running") this.record({ ...headOf(call), status: "unfinished" });
      this.calls.delete(call.id);
    }
  }
}

function headOf({ type, id, title, kind, status, since }: ToolEvent): ToolEvent {
  return { type, id, title, kind, status, since };
}

function describe(update: ToolCallUpdate, before?: Tool): Partial<ToolEvent> {
  const { title, kind, status, content, locations, rawInput, rawOutput } = update;
  const { command: given, ...others } = isRecord(rawInput) ? rawInput : {};
  const command = commandOf(given);
  const changed = (content ?? []).filter((part) => part.type === "diff");
  const texts = (content ?? []).flatMap((part) => (part.type === "content" ? textOf(part.content) : []));
  const only = (isKept: (name: string, value: unknown) => boolean): object =>
    Object.fromEntries(Object.entries(others).filter(([name, value]) => isKept(name, value)));
  // A diff shows the texts of an edit, but not a switch such as `replace_all`.
  const input = jsonOf(
    changed.length > 0 ? only((_, value) => value === true) : command === undefined ? rawInput : others,
  );
  const paths = [
    ...(before?.paths ?? []),
    ...[...(locations ?? []), ...changed].map(({ path }) => path),
    // A command is judged by where it runs, though its other arguments may repeat its words.
    ...namedPaths(command === undefined ? rawInput : only(isPathName)),
  ];
  const output = texts.length > 0 ? texts.join("\n") : changed.length > 0 ? undefined : outputOf(rawOutput);
  return {
    title: title ? clip(title, MAX_TITLE) : undefined,
    kind: kind ?? undefined,
    status: status === "completed" || status === "failed" ? status : status ? "running" : undefined,
    command: clipped(command, MAX_EXACT),
    input: clipped(input, MAX_EXACT),
    output: clipped(output, MAX_OUTPUT),
    diffs: changed.length > 0 ? changed.map((diff) => patchOf(diff, MAX_EXACT / changed.length)) : undefined,
    paths: paths.length > 0 ? [...new Set(paths)] : undefined,
  };
}

export function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.uri;
  if (block.type === "resource") return "text" in block.resource ? block.resource.text : block.resource.uri;
  return `[${block.type}]`;
}

function commandOf(given: unknown): string | undefined {
  if (Array.isArray(given)) return given.map(String).map(shellWord).join(" ");
  return typeof given === "string" ? given : undefined;
}

function outputOf(raw: unknown): string | undefined {
  const text = isRecord(raw) ? (raw.formatted_output ?? raw.output) : raw;
  return typeof text === "string" ? text : jsonOf(raw);
}

function patchOf({ path, oldText, newText }: Diff, room: number): { path: string; patch: string } {
  const old = oldText ?? "";
  const marked = (mark: string, text: string): string[] => text.split("\n").map((line) => mark + line);
  const lines = structuredPatch(path, path, old, newText, "", "", { context: 3, timeout: DIFF_MS })?.hunks.flatMap(
    (hunk) => [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines],
  );
  return { path, patch: clip((lines ?? [...marked("-", old), ...marked("+", newText)]).join("\n"), room) };
}

function jsonOf(value: unknown): string | undefined {
  const isEmpty = value === undefined || value === null || (isRecord(value) && Object.keys(value).length === 0);
  return isEmpty ? undefined : JSON.stringify(value, undefined, 2);
}

function clipped(text: string | null | undefined, length: number): string | undefined {
  return typeof text === "string" ? clip(text, length) : undefined;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
