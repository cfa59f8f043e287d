// A conversation as plain text, for a terminal or for another agent.
import { describeAnswer, describeElapsed, describeKind, describeTurnEnd } from "./conversation.ts";
import { otherPaths, revealed } from "./tool-request.ts";
import type { Tool, TranscriptEvent } from "./transcript.ts";

const indented = (text: string | undefined, mark = "    "): string[] =>
  text
    ? text
        .trimEnd()
        .split("\n")
        .map((line) => mark + line)
    : [];

/** Exactly what a tool call does: its command, its changes and its other arguments. */
export function requestLines(tool: Tool): string[] {
  const { command, diffs = [], input } = tool;
  const parts = [command && `$ ${command}`, ...diffs.map(({ path, patch }) => `${path}\n${patch}`), input];
  return [...parts, ...otherPaths(tool)].flatMap((part) => indented(part && revealed(part)));
}

export function entryLines(entry: TranscriptEvent, now = Date.now()): string[] {
  switch (entry.type) {
    case "started":
      return entry.again ? ["-- The agent was started again."] : [];
    case "prompt":
      return [
        "",
        `${entry.by}:`,
        ...indented(entry.text, "> "),
        ...entry.attachments.map(({ name }) => `> [${name}]`),
        "",
      ];
    case "message":
      return [entry.text.trimEnd()];
    case "thought":
      return indented(entry.text, "  ~ ");
    case "tool": {
      const status = entry.status === "running" ? `running for ${describeElapsed(now - entry.since)}` : entry.status;
      return [`* ${entry.title} (${status})`, ...requestLines(entry), ...indented(entry.output, "    | ")];
    }
    case "plan":
      return entry.steps.map(
        ({ text, status }) => `  [${status === "completed" ? "x" : status === "in_progress" ? ">" : " "}] ${text}`,
      );
    case "approval": {
      const head = `? Approval ${entry.id} to ${describeKind(entry)}`;
      if (entry.answer) return [`${head}: ${describeAnswer(entry.answer)}`];
      return [`${head}. Answer with: towline approvals allow|deny ${entry.id}`, ...requestLines(entry)];
    }
    case "answer":
      return [`? Approval ${entry.id}: ${describeAnswer(entry)}`];
    case "turn":
      return [`-- ${describeTurnEnd(entry)}`];
    case "notice":
      return [`${entry.level === "warning" ? "!!" : "--"} ${entry.text}`, ...indented(entry.detail)];
    case "ended":
      return [`-- The session has ended: ${entry.reason}.`];
  }
}
