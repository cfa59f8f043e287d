import { printableLines } from "../../platform/text.ts";
import { sleep } from "../../platform/time.ts";
import { MAX_PAGE_EVENTS } from "../../protocol/agent-limits.ts";
import type { Page } from "../../protocol/api/agents.ts";
import type { HubClient } from "../../protocol/api/contract.ts";
import { Conversation } from "../../protocol/conversation.ts";
import { entryLines } from "../../protocol/conversation-text.ts";
import type { TranscriptEvent } from "../../protocol/transcript.ts";
import { HubAway, withHub } from "../hub-client.ts";
import { print, printJson, report, warn, writeRaw } from "../output.ts";

const WAIT_SECONDS = 30;
const REDIAL_MS = 500;
const SCREEN_LINES = 1500;

export interface LogOptions {
  follow?: boolean;
  json?: boolean;
}

/** Prints events as they come, so a message grows in place and a tool call is printed again when it changes. */
class LivePrinter {
  private openLine?: TranscriptEvent["type"];

  print(event: TranscriptEvent): void {
    if (this.openLine && this.openLine !== event.type) writeRaw(1, "\n");
    this.openLine = undefined;
    if (event.type === "message" || event.type === "thought") {
      writeRaw(1, printableLines(event.text));
      if (!event.text.endsWith("\n")) this.openLine = event.type;
    } else print(...entryLines(event));
  }
}

export async function log(wanted: string, options: LogOptions): Promise<void> {
  const past = await withHub(async ({ api }) => {
    const session = await api.session.get({ id: wanted }).catch(() => undefined);
    if (!session || session.acp) return readAll(api, session?.id ?? wanted);
    if (options.follow)
      throw new Error(
        `Nothing of a terminal is stored. Watch it with: towline session attach --view-only ${session.id}`,
      );
    const screen = await api.terminal.readOutput({ id: session.id, lines: SCREEN_LINES });
    report(options, screen, () => [screen.text]);
  });
  if (!past) return;
  const { id, events } = past;
  if (options.json && !options.follow) return printJson(events);
  if (options.json) events.forEach(printJson);
  else for (const entry of new Conversation(events).entries) print(...entryLines(entry));
  if (options.follow) await follow(id, events.at(-1)?.seq ?? 0, options);
}

async function readAll(api: HubClient, id: string): Promise<{ id: string; events: TranscriptEvent[] }> {
  const pages: Page[] = [];
  for (let after = 0; after < (pages[0]?.newest ?? 1); after = pages.at(-1)?.cursor ?? after)
    pages.push(await api.agent.transcript({ id, after, limit: MAX_PAGE_EVENTS }));
  return { id, events: pages.flatMap(({ events }) => events) };
}

/** Prints the events after a `seq` until the session ends or `isLast` says so, through any restart of the hub. */
export async function follow(
  id: string,
  after: number,
  { json }: LogOptions,
  isLast: (event: TranscriptEvent) => boolean = () => false,
  isShown: (event: TranscriptEvent) => boolean = () => true,
): Promise<TranscriptEvent | undefined> {
  const printer = new LivePrinter();
  let cursor = after;
  let isAway = false;
  async function read(api: HubClient): Promise<TranscriptEvent | undefined> {
    for (isAway = false; ; ) {
      const page = await api.agent.transcript({ id, after: cursor, wait: WAIT_SECONDS });
      for (const event of page.events) {
        if (isShown(event)) (json ? printJson : printer.print.bind(printer))(event);
        if (isLast(event)) return event;
      }
      cursor = page.cursor;
      if (page.ended && cursor >= page.newest) return undefined;
    }
  }
  for (;;) {
    try {
      return await withHub(({ api }) => read(api));
    } catch (error) {
      if (!(error instanceof HubAway)) throw error;
      if (!isAway) warn("The hub is out of reach. Waiting for it…");
      isAway = true;
      await sleep(REDIAL_MS);
    }
  }
}
