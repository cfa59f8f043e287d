// An agent that has moved and cannot take up its own conversation is handed the transcript with its first message.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { unlessMissing } from "../../platform/errors.ts";
import { attachmentPath, type Prompt } from "../../state/session-files.ts";

/** Its name among the session's attachments. */
export const BRIEFING = "transcript.md";
/** This much of its end is in the message itself. The agent can read the rest. */
const QUOTED_BYTES = 96 * 1024;

export function briefed(id: string, prompt: Prompt): Prompt {
  const file = attachmentPath(id, BRIEFING);
  const fd = unlessMissing(() => openSync(file, "r"));
  if (fd === undefined) return prompt;
  try {
    const { size } = fstatSync(fd);
    const end = Buffer.alloc(Math.min(size, QUOTED_BYTES));
    readSync(fd, end, 0, end.length, size - end.length);
    const extent = size > end.length ? `Its end follows, and all of it is in ${file}.` : "Its transcript follows.";
    const text = `This conversation began on another machine. ${extent}\n\n<transcript>\n${end}</transcript>\n\n${prompt.text}`;
    return { ...prompt, text };
  } finally {
    closeSync(fd);
  }
}
