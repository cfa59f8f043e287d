import { within } from "../../../link/deadline.ts";
import { openResponse } from "../../../link/request.ts";
import { messageOf } from "../../../platform/errors.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import { sleep, tunable } from "../../../platform/time.ts";
import type { Notification, Webhook as Settings } from "../../../protocol/api/agents.ts";
import type { Hub } from "../hub.ts";

const ANSWER_MS = 10_000;
const FIRST_RETRY_MS = tunable("TOWLINE_WEBHOOK_RETRY_MS", 1000);
const TRIES = 5;

/** The receiver has said no, and would again. */
class Refused extends Error {}

/** Posts notifications as ntfy takes them: the message as the body, and the rest in headers. */
export class Webhook {
  /** Why the last delivery failed. */
  problem?: string;

  constructor(private readonly hub: Pick<Hub, "db" | "address" | "log">) {
    hub.db.migrate("webhook", ["CREATE TABLE webhook (url TEXT NOT NULL, token TEXT, details INTEGER NOT NULL)"]);
  }

  get settings(): Settings | undefined {
    const row = this.hub.db.get<{ url: string; token: string | null; details: number }>("SELECT * FROM webhook");
    return row && { url: row.url, token: row.token ?? undefined, details: row.details === 1 };
  }

  set(settings?: Settings): void {
    const url = settings && new URL(settings.url);
    if (url?.username || url?.password)
      throw new Error("Leave the login out of the address, and give an access token instead.");
    if (settings?.token && url?.protocol === "http:" && !isLoopback(url.hostname))
      throw new Error(`${url.origin} would carry the token across the network in clear. Use an https:// address.`);
    this.hub.db.transaction(() => {
      this.hub.db.run("DELETE FROM webhook");
      if (settings)
        this.hub.db.run(
          "INSERT INTO webhook VALUES (?, ?, ?)",
          settings.url,
          settings.token ?? null,
          +settings.details,
        );
    });
    this.problem = undefined;
  }

  async deliver(notification: Notification): Promise<void> {
    for (let tries = 1; this.settings; await sleep(FIRST_RETRY_MS * 3 ** (tries++ - 1))) {
      try {
        return await this.post(notification);
      } catch (error) {
        if (error instanceof Refused || tries === TRIES)
          return this.hub.log.warn(`a notification was not delivered: ${messageOf(error)}`);
      }
    }
  }

  async post({
    session,
    reason,
    title,
    text,
    detail,
  }: Omit<Notification, "session"> & { session?: string }): Promise<void> {
    const { settings } = this;
    if (!settings) throw new Error("No webhook is set. Set one with: towline notify set URL");
    const url = new URL(settings.url);
    const headers = {
      "content-type": "text/plain; charset=utf-8",
      title:
        /^[ -~]*$/.test(title) && !title.includes("=?")
          ? title
          : `=?UTF-8?B?${Buffer.from(title).toString("base64")}?=`,
      click: `${this.hub.address.url}/#/sessions${session ? `/${session}` : ""}`,
      priority: reason === "approval" || reason === "attention" ? "high" : "default",
      tags: reason,
      ...(settings.token && { authorization: `Bearer ${settings.token}` }),
    };
    const body = settings.details && detail ? `${text}\n${detail}` : text;
    try {
      const status = await within(ANSWER_MS, undefined, async (signal) => {
        const response = await openResponse({ url: url.origin }, url.pathname + url.search, {
          method: "POST",
          headers,
          body,
          signal,
        });
        return response.destroy().statusCode ?? 0;
      });
      if (status >= 300) throw new (status >= 500 || status === 429 ? Error : Refused)(`it answered ${status}`);
      this.problem = undefined;
    } catch (error) {
      // The path is left out, since an ntfy topic is a secret.
      this.problem = `The webhook at ${url.origin} failed: ${messageOf(error)}. Check its address and token.`;
      throw new (error instanceof Refused ? Refused : Error)(this.problem);
    }
  }
}
