import * as z from "zod";
import { MAX_ATTACHED_BYTES } from "./agent-limits.ts";

export const choiceIdSchema = z.string().min(1).max(200);

export const uploadSchema = z.object({
  name: z.string().min(1).max(255),
  /** The file's bytes. A PNG, JPEG, GIF or WebP is known by them. */
  data: z.base64().max(Math.ceil(MAX_ATTACHED_BYTES / 3) * 4, "Attachments may come to 20 MiB in one message"),
});
export type Upload = z.infer<typeof uploadSchema>;

const settingSchema = z.object({
  current: z.string(),
  choices: z.array(z.object({ id: z.string(), name: z.string() })),
});
export type Setting = z.infer<typeof settingSchema>;

/** What an ACP agent is doing now. Times are by its machine's clock. */
export const agentStatusSchema = z.object({
  /** `waiting` is for a person, and has no deadline. */
  phase: z.enum(["starting", "ready", "working", "waiting", "cancelling"]).catch("working"),
  since: z.number(),
  /** Set while a working agent has said nothing for half a minute. */
  quietSince: z.number().optional(),
  /** The tool calls that have no result yet, oldest first. */
  tools: z.array(z.object({ id: z.string(), title: z.string(), since: z.number() })),
  /** The messages that wait for their turn, each cut short. */
  queue: z.array(z.object({ id: z.string(), text: z.string(), by: z.string() })),
  mode: settingSchema.optional(),
  model: settingSchema.optional(),
  /** Tokens in the model's context, and the most that it holds. */
  context: z.object({ used: z.number(), size: z.number() }).optional(),
});
export type AgentStatus = z.infer<typeof agentStatusSchema>;

export const sentSchema = z.object({
  /** The id of an ACP session's `prompt` event, which its `turn` event repeats. */
  message: z.string().optional(),
  /** Whether it waits for an earlier turn, or for the agent to start. */
  queued: z.boolean(),
});
export type Sent = z.infer<typeof sentSchema>;

/** What can be asked of an ACP session besides a prompt. */
export const steeringSchema = z.discriminatedUnion("action", [
  z.object({ action: z.literal("cancel") }),
  z.object({ action: z.literal("unqueue"), message: choiceIdSchema }),
  z.object({ action: z.literal("set"), setting: z.enum(["mode", "model"]), to: choiceIdSchema }),
  z.object({
    action: z.literal("answer"),
    approval: choiceIdSchema,
    allow: z.boolean(),
    option: choiceIdSchema.optional(),
  }),
]);
export type Steering = z.infer<typeof steeringSchema>;
