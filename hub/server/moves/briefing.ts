import type { TranscriptEvent } from "../../../protocol/transcript.ts";
import type { Transcripts } from "../agents/transcripts.ts";

const PAGE = 5000;

/** A transcript as any agent can read it, a page at a time: what was said, and what was done in one line each. */
export async function* briefingOf(transcripts: Transcripts, session: string): AsyncGenerator<string> {
  let last: TranscriptEvent["type"] | undefined;
  for (let after = 0; after < transcripts.newest(session); ) {
    const { events, cursor } = await transcripts.page(session, { after, limit: PAGE, wait: 0 }, () => true);
    let text = "";
    for (const event of events) {
      const words = wordsOf(event, last);
      if (words) last = event.type;
      text += words;
    }
    yield text;
    after = cursor;
  }
}

function wordsOf(event: TranscriptEvent, last: TranscriptEvent["type"] | undefined): string {
  if (event.type === "prompt") {
    const attached = event.attachments.map(
      ({ name, file }) => `\n(attached ${name}, kept beside this transcript as ${file})`,
    );
    return `\n\n## User\n\n${event.text}${attached.join("")}\n\n## Agent`;
  }
  if (event.type === "message") return last === "message" ? event.text : `\n\n${event.text}`;
  return event.type === "tool" && event.status !== "running" ? `\n\n[${event.status}: ${event.title}]` : "";
}
