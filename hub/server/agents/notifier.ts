import { EventEmitter, on } from "node:events";
import { LOOK_MS } from "../../../protocol/agent-limits.ts";
import type { Notification } from "../../../protocol/api/agents.ts";
import type { Session } from "../../../protocol/api/sessions.ts";
import { sessionName } from "../../../protocol/choose-session.ts";
import { describeKind, describeTurnEnd } from "../../../protocol/conversation.ts";
import type { JournalEvent } from "../../../protocol/transcript.ts";
import type { Webhook } from "./webhook.ts";

/** What comes together, such as a failed turn and the end of its session, makes one notification. */
const GATHER_MS = 300;
const MAX_DETAIL = 500;

type News = Pick<Notification, "reason" | "text" | "detail"> & {
  /** Asked again just before it is sent. */
  holds?(): boolean;
};

interface Facts {
  session(id: string): Session | undefined;
  isWaiting(approval: string): boolean;
}

/** Tells the user when a session needs them, unless they are looking at it. */
export class Notifier {
  private readonly sent = new EventEmitter().setMaxListeners(0);
  /** When each session was last known to be on someone's screen. */
  private readonly looks = new Map<string, number>();
  private readonly pending = new Map<string, { news: News[]; timer: NodeJS.Timeout }>();
  private readonly states = new Map<string, Session["state"]>();

  constructor(
    private readonly facts: Facts,
    private readonly webhook: Webhook,
  ) {}

  /** News waits for a look to run out, so a phone that was locked without a word is still told. A further look drops it. */
  looking(id: string): void {
    this.looks.set(id, performance.now());
    clearTimeout(this.pending.get(id)?.timer);
    this.pending.delete(id);
  }

  takeEvents(id: string, events: JournalEvent[]): void {
    for (const event of events) {
      if (event.type === "approval" && !event.answer) {
        const holds = (): boolean => this.facts.isWaiting(event.id);
        this.tell(id, {
          reason: "approval",
          text: `Wants to ${describeKind(event)}.`,
          detail: event.command ?? event.title,
          holds,
        });
      } else if (event.type === "turn" && event.last && event.reason !== "cancelled") {
        const text = event.error === undefined ? describeTurnEnd(event) : "The turn failed.";
        this.tell(id, { reason: "finished", text, detail: event.error });
      }
    }
  }

  /** Takes a machine's sessions as it reports them. Only a change that this hub has seen is news. */
  takeStates(sessions: Session[]): void {
    for (const { id, state, acp, agent, notice, ending } of sessions) {
      const before = this.states.get(id);
      if (state !== "offline") this.states.set(id, state);
      if (before === undefined || before === state) continue;
      if (ending && !/^(stopped (by|on|with)|moved) /.test(ending.reason))
        this.tell(id, { reason: "ended", text: "The session has ended.", detail: ending.reason });
      // An agent that waits with no call open is not asking for approval.
      if (state === "attention" && (!acp || agent?.tools.length === 0)) {
        const holds = (): boolean => this.facts.session(id)?.state === "attention";
        this.tell(id, { reason: "attention", text: "Needs your attention.", detail: notice, holds });
      }
    }
    for (const known of [this.states, this.looks])
      for (const id of known.keys()) if (!this.facts.session(id)) known.delete(id);
  }

  async *subscribe(signal?: AbortSignal): AsyncGenerator<Notification> {
    try {
      for await (const [notification] of on(this.sent, "notification", { signal })) yield notification;
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }

  private tell(id: string, news: News): void {
    const lookLeft = (this.looks.get(id) ?? Number.NEGATIVE_INFINITY) + LOOK_MS - performance.now();
    const waiting = this.pending.get(id) ?? {
      news: [],
      timer: setTimeout(() => this.send(id), Math.max(GATHER_MS, lookLeft)).unref(),
    };
    this.pending.set(id, waiting);
    waiting.news.push(news);
  }

  private send(id: string): void {
    const valid = this.pending.get(id)?.news.filter(({ holds }) => holds?.() ?? true) ?? [];
    const news = valid.find(({ reason }) => reason === "approval") ?? valid.at(-1);
    const session = this.facts.session(id);
    this.pending.delete(id);
    if (!news || !session) return;
    const title = `${sessionName(session)} on ${session.machine}`;
    const notification = {
      session: id,
      title,
      reason: news.reason,
      text: news.text,
      detail: news.detail?.slice(0, MAX_DETAIL),
    };
    this.sent.emit("notification", notification);
    void this.webhook.deliver(notification);
  }
}
