// What happens in an ACP session, as the machine writes it down and the hub keeps it. These are Towline's own events,
// so that a change to ACP reaches no stored transcript.
import * as z from "zod";

export const TOOL_KINDS = [
  "read",
  "edit",
  "delete",
  "move",
  "search",
  "execute",
  "think",
  "fetch",
  "switch_mode",
  "other",
] as const;
export type ToolKind = (typeof TOOL_KINDS)[number];

export const attachedSchema = z.object({
  name: z.string(),
  mimeType: z.string(),
  bytes: z.number(),
  /** Its name among the session's attachments. */
  file: z.string(),
});
export type Attached = z.infer<typeof attachedSchema>;

const toolSchema = z.object({
  title: z.string(),
  kind: z.enum(TOOL_KINDS).catch("other"),
  command: z.string().optional(),
  /** The tool's arguments as JSON, but for what `command` and `diffs` show. */
  input: z.string().optional(),
  output: z.string().optional(),
  /** Each `patch` is the hunks of a unified diff. */
  diffs: z.array(z.object({ path: z.string(), patch: z.string() })).optional(),
  paths: z.array(z.string()).optional(),
});
export type Tool = z.infer<typeof toolSchema>;

export const questionSchema = toolSchema.extend({
  id: z.string().regex(/^[0-9a-f]{12}$/),
  /** The id of the tool call that waits for the answer. */
  tool: z.string(),
  options: z.array(z.object({ id: z.string(), name: z.string(), allows: z.boolean(), always: z.boolean() })),
});
export type Question = z.infer<typeof questionSchema>;

export const answerSchema = z.object({
  decision: z.enum(["allowed", "denied", "cancelled"]),
  /** A token's name, or the standing rule. Absent when the question lapsed. */
  by: z.string().optional(),
  /** The agent's name for the option, when one was named. */
  option: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ at: z.number(), type: z.literal(type), ...shape });

export const journalEventSchema = z.discriminatedUnion("type", [
  /** The agent's process was started, for the first time or again. */
  event("started", { again: z.boolean() }),
  event("prompt", { id: z.string(), text: z.string(), by: z.string(), attachments: z.array(attachedSchema) }),
  /** A piece of the agent's answer. */
  event("message", { text: z.string() }),
  event("thought", { text: z.string() }),
  /** Each one of an `id` has the title, kind, status and start. Other fields come only when they change. */
  event("tool", {
    ...toolSchema.shape,
    id: z.string(),
    status: z.enum(["running", "completed", "failed", "unfinished"]).catch("running"),
    since: z.number(),
  }),
  event("plan", { steps: z.array(z.object({ text: z.string(), status: z.string() })) }),
  /** With `answer` when a standing rule gave it at once. */
  event("approval", { ...questionSchema.shape, answer: answerSchema.optional() }),
  event("answer", { ...answerSchema.shape, id: z.string() }),
  /** The end of a turn. `reason` is ACP's stop reason, or `error`. `last` when no message waits for the next turn. */
  event("turn", { prompt: z.string(), reason: z.string(), error: z.string().optional(), last: z.boolean() }),
  event("notice", {
    level: z.enum(["info", "warning"]).catch("warning"),
    text: z.string(),
    detail: z.string().optional(),
  }),
  event("ended", { reason: z.string() }),
]);
export type JournalEvent = z.infer<typeof journalEventSchema>;

/** An event that has not been given its time yet. */
export type NewEvent = JournalEvent extends infer Each ? (Each extends unknown ? Omit<Each, "at"> : never) : never;

/** `seq` counts a session's events from 1, without gaps. */
export const transcriptEventSchema = z.intersection(z.object({ seq: z.number() }), journalEventSchema);
export type TranscriptEvent = JournalEvent & { seq: number };
export type EventOf<Type extends TranscriptEvent["type"]> = Extract<TranscriptEvent, { type: Type }>;
