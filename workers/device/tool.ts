import type { CallToolResult, ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import type { Log } from "../../platform/log.ts";
import type { Permissions } from "../../state/permissions.ts";

export interface ToolContext {
  permissions: Permissions;
  /** Aborts when the caller cancels, or the link loses its access. A dropped connection does not abort. */
  signal: AbortSignal;
  log: Log;
  /** Call before changing anything, so that the audit log has it even if this worker dies. Throws if it cannot. */
  recordStart(): void;
}

export type ToolOutput = string | CallToolResult["content"];

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodType<Input> & { shape: Record<string, unknown> };
  /** Arguments that hold file contents or typed text, which the audit log keeps only the length of. */
  unlogged?: string[];
  /** A thrown error becomes a result with `isError`, so its message must name the cause and the remedy. */
  run(input: Input, context: ToolContext): ToolOutput | Promise<ToolOutput>;
}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

/** A remark goes in a part of its own, so that the first part is the file's text or the JSON and nothing else. */
export function withNote(text: string, note: string | false): ToolOutput {
  return note ? [text, `[${note}]`].map((part) => ({ type: "text", text: part })) : text;
}
