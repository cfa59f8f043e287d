import { setImmediate as nextRound } from "node:timers/promises";
import { messageOf } from "../../../platform/errors.ts";
import type { Log } from "../../../platform/log.ts";
import { sleep } from "../../../platform/time.ts";
import { type HostedSession, journalReadingSchema } from "../../../protocol/session-host-contract.ts";
import { type JournalEvent, journalEventSchema } from "../../../protocol/transcript.ts";
import type { HostConnection } from "../sessions/host.ts";
import type { Transcripts } from "./transcripts.ts";

const RETRY_MS = 2000;

interface Readers {
  /** Whether the session is that machine's. */
  belongs(session: string, machine: string): boolean;
  /** Runs inside the transaction that stores the events. */
  storing(session: string, machine: string, events: JournalEvent[]): void;
  stored(session: string, events: JournalEvent[]): void;
}

/** Fetches each ACP session's journal from its machine. One request is always waiting there, and sets the pace. */
export class Collector {
  private readonly running = new Map<string, HostConnection>();

  constructor(
    private readonly transcripts: Transcripts,
    private readonly readers: Readers,
    private readonly log: Log,
  ) {}

  /** Takes up the sessions in a machine's latest report. */
  follow(host: HostConnection): void {
    for (const { id, acp } of host.report?.sessions ?? []) {
      const key = `${id} ${host.machine}`;
      if (!acp || this.running.get(key) === host || !this.unfinished(host, id)) continue;
      this.running.set(key, host);
      void this.collect(host, id, () => this.running.get(key) === host).finally(
        () => this.running.get(key) === host && this.running.delete(key),
      );
    }
  }

  private unfinished({ report, machine, socket }: HostConnection, id: string): HostedSession | undefined {
    const session = report?.sessions?.find((listed) => listed.id === id);
    if (!session || socket.readyState !== socket.OPEN || !this.readers.belongs(id, machine)) return undefined;
    return session.ending && this.transcripts.progress(id, machine).done ? undefined : session;
  }

  private async collect(host: HostConnection, id: string, isCurrent: () => boolean): Promise<void> {
    const { machine } = host;
    for (let complaint = ""; isCurrent() && this.unfinished(host, id); ) {
      try {
        const { done, ...from } = this.transcripts.progress(id, machine);
        const { lines, next, ending } = journalReadingSchema.parse(await host.api.journal({ id, from }));
        if (!isCurrent() || !this.readers.belongs(id, machine)) return;
        const events = lines.split("\n").flatMap(parseEvent);
        if (ending && !done) events.push({ type: "ended", at: ending.at, reason: ending.reason });
        if (lines === "" && events.length === 0) {
          if (ending) return;
          continue;
        }
        this.transcripts.append(id, machine, events, { ...next, done: ending !== undefined }, () =>
          this.readers.storing(id, machine, events),
        );
        this.readers.stored(id, events);
        // Subscribers are served before the next request.
        await nextRound();
      } catch (error) {
        if (!this.unfinished(host, id)) return;
        if (messageOf(error) !== complaint)
          this.log.warn(`the transcript of ${id} waits on ${machine}: ${messageOf(error)}`);
        complaint = messageOf(error);
        await sleep(RETRY_MS);
      }
    }
  }
}

/** An event of a kind that a later release added is passed over. */
function parseEvent(line: string): JournalEvent[] {
  try {
    return line === "" ? [] : [journalEventSchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
