// What the worker does for a hub with one session that the hub has been admitted to.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { shellWord } from "../../platform/text.ts";
import { sleep } from "../../platform/time.ts";
import type { Sent, Upload } from "../../protocol/agent-status.ts";
import type { JournalPlace, JournalReading } from "../../protocol/session-host-contract.ts";
import { attachmentPath } from "../../state/session-files.ts";
import { saveAttachments } from "./attachments.ts";
import type { HeldSession } from "./held-session.ts";
import type { HolderClient } from "./holder-client.ts";
import { deleteJournal, readJournal } from "./journal.ts";

const NO_HOLDER_MS = 50;

interface Message {
  text: string;
  enter: boolean;
  by: string;
  attachments?: Upload[];
  interrupt?: boolean;
  message?: string;
}

export function holderOf({ holder, record }: HeldSession, { evenEnded = false } = {}): HolderClient {
  if (record.ending && !(evenEnded && holder)) throw new Error(`The session has ended: ${record.ending.reason}.`);
  if (record.moving) throw new Error("The session is changing machine. Try again in a moment.");
  if (!holder) throw new Error("The session is starting. Try again in a moment.");
  return holder;
}

export async function deliver(session: HeldSession, message: Message): Promise<Sent> {
  const { text, enter, by, interrupt = false } = message;
  const { id, acp } = session.record;
  const holder = holderOf(session);
  if (interrupt && !acp)
    throw new Error("Only an ACP session has a turn to interrupt. Attach, and use the program's own key.");
  const attachments = saveAttachments(id, message.attachments ?? []);
  if (!acp) {
    const paths = attachments.map(({ file }) => shellWord(attachmentPath(id, file)));
    await holder.call({ action: "type", text: [text, ...paths].filter(Boolean).join(" "), enter });
    return { queued: false };
  }
  if (text.trim() === "" && attachments.length === 0) throw new Error("The message is empty.");
  const prompt = { id: message.message ?? randomBytes(6).toString("hex"), text, by, attachments };
  return holder.call({ action: "prompt", prompt, interrupt });
}

/** The events after a place as soon as there are any, or the ending when there will be none. */
export async function awaitJournal(
  find: () => HeldSession,
  from: JournalPlace,
  signal?: AbortSignal,
): Promise<JournalReading> {
  for (;;) {
    signal?.throwIfAborted();
    const { record, holder } = find();
    const reading = readJournal(record.id, from);
    if (reading.lines !== "") return reading;
    if (record.ending && (!holder || holder.status?.ending)) {
      deleteJournal(record.id);
      return { ...reading, ending: record.ending };
    }
    await (holder ? once(holder.news, "any", { signal }) : sleep(NO_HOLDER_MS));
  }
}
