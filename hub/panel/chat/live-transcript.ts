import type { Page } from "../../../protocol/api/agents.ts";
import type { HubClient } from "../../../protocol/api/contract.ts";
import { Conversation } from "../../../protocol/conversation.ts";
import type { TranscriptEvent } from "../../../protocol/transcript.ts";
import { api, connection } from "../data/connection.ts";
import { Store } from "../data/store.ts";
import { messageOf } from "../ui/format.ts";

const PAGE_EVENTS = 500;
/** A reader at the end is never kept more than this, so neither a long day nor a flood slows the page. */
const MOST = { events: 10_000, characters: 4_000_000 };
const WAIT_SECONDS = 50;
const REST_MS = 30;
const RETRY_MS = 2000;

export interface Shown {
  entries?: TranscriptEvent[];
  hasEarlier?: boolean;
  error?: string;
}

/** The end of a transcript, kept up to date. Earlier pages are read when they are wanted. */
export class LiveTranscript extends Store<Shown> {
  /** Whether the reader is at the end. Only then may earlier events be dropped. */
  isAtEnd = true;
  private events: TranscriptEvent[] = [];
  private characters = 0;
  private conversation = new Conversation();
  private reading?: AbortController;
  private isGoingBack = false;

  constructor(private readonly id: string) {
    super({});
  }

  watch(): () => void {
    const resume = (): void => {
      this.reading?.abort();
      this.reading = new AbortController();
      if (connection.value.api) void this.follow(connection.value.api, this.reading.signal);
    };
    const stop = connection.subscribe(resume);
    resume();
    return () => {
      stop();
      this.reading?.abort();
    };
  }

  async readEarlier(): Promise<void> {
    const [first] = this.events;
    if (this.isGoingBack || !first || first.seq === 1) return;
    this.isGoingBack = true;
    try {
      const { events } = await api().agent.transcript({ id: this.id, before: first.seq, limit: 2 * PAGE_EVENTS });
      if (this.events[0] === first) this.replace([...events, ...this.events]);
    } finally {
      this.isGoingBack = false;
    }
  }

  private async follow(client: HubClient, signal: AbortSignal): Promise<void> {
    const read = (query: { after?: number; wait?: number }): Promise<Page> =>
      client.agent.transcript({ id: this.id, limit: PAGE_EVENTS, ...query }, { signal });
    let isFarBehind = false;
    while (!signal.aborted) {
      let restMs = REST_MS;
      try {
        const isFull = this.events.length > MOST.events || this.characters > MOST.characters;
        const afresh = !this.value.entries || (this.isAtEnd && (isFull || isFarBehind));
        // One who reads further up keeps their place, and catches up on coming back to the end.
        if (afresh || !isFarBehind) {
          const page = await read(afresh ? {} : { after: this.events.at(-1)?.seq ?? 0, wait: WAIT_SECONDS });
          if (signal.aborted) return;
          if (afresh) this.replace(page.events);
          else this.append(page.events);
          if (page.ended && page.cursor >= page.newest) return;
          isFarBehind = page.newest - page.cursor > MOST.events / 2;
        }
      } catch (error) {
        if (signal.aborted) return;
        if (!this.value.entries) this.update({ error: messageOf(error) });
        restMs = RETRY_MS;
      }
      await new Promise((resolve) => setTimeout(resolve, restMs));
    }
  }

  private replace(events: TranscriptEvent[]): void {
    this.events = [];
    this.characters = 0;
    this.conversation = new Conversation();
    this.append(events);
  }

  private append(events: TranscriptEvent[]): void {
    for (const event of events) {
      this.events.push(event);
      this.conversation.add(event);
      if (event.type === "message" || event.type === "thought") this.characters += event.text.length;
    }
    this.set({ entries: [...this.conversation.entries], hasEarlier: (this.events[0]?.seq ?? 1) > 1 });
  }
}
