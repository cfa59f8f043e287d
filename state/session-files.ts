// A session's own folder: its attachments, an ACP agent's memory, and the events that the hub has yet to take.
import path from "node:path";
import * as z from "zod";
import { statePath } from "../platform/paths.ts";
import { attachedSchema } from "../protocol/transcript.ts";
import { StateFile } from "./state-file.ts";

export const SESSIONS_FOLDER = "sessions";

export function sessionPath(id: string, ...parts: string[]): string {
  return statePath(SESSIONS_FOLDER, id, ...parts);
}

export function attachmentPath(id: string, file = ""): string {
  return sessionPath(id, "attachments", file);
}

const promptSchema = z.object({
  id: z.string(),
  text: z.string(),
  by: z.string(),
  attachments: z.array(attachedSchema),
});
export type Prompt = z.infer<typeof promptSchema>;

const memorySchema = z.looseObject({
  /** The agent's own id for the conversation, once it has had a turn. */
  conversation: z.string().optional(),
  mode: z.string().optional(),
  model: z.string().optional(),
  /** Whether it has had no turn since it came from another machine. */
  moved: z.boolean().optional(),
  queue: z.array(promptSchema).default(() => []),
});
export type AgentMemory = z.infer<typeof memorySchema>;

/** What an ACP session takes up when its agent is started again, here or on another machine. */
export function agentMemory(id: string) {
  return new StateFile(path.join(SESSIONS_FOLDER, id, "agent.json"), 1, memorySchema);
}
