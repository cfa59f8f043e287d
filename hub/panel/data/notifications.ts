import { useEffect } from "preact/hooks";
import { LOOK_MS } from "../../../protocol/agent-limits.ts";
import type { Notification as News } from "../../../protocol/api/agents.ts";
import { toast } from "../ui/toast.tsx";
import { connection } from "./connection.ts";
import { go } from "./route.ts";
import { preference } from "./storage.ts";

/** Someone who has touched nothing for this long may have left the room. */
const AWAY_MS = 2 * 60_000;

export const browserNotifications = preference("notifications", "off");

let lastInput = Date.now();

/** Shows the hub's notifications for as long as the page is open. */
export function followNotifications(): void {
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "focus"])
    addEventListener(type, () => (lastInput = Date.now()), { capture: true, passive: true });
  connection.subscribe(async ({ api, self }) => {
    if (!api || self?.kind !== "owner") return;
    try {
      for await (const news of await api.notification.subscribe()) if (browserNotifications.value === "on") show(news);
    } catch {
      // The next connection subscribes again.
    }
  });
}

function show({ session, title, text, detail }: News): void {
  try {
    // The tag makes one notification of those that several tabs show.
    const shown = new Notification(title, {
      body: detail ? `${text}\n${detail}` : text,
      tag: `${session} ${text} ${detail}`,
    });
    shown.onclick = () => {
      focus();
      go("sessions", session);
      shown.close();
    };
  } catch {
    // A phone's browser shows none from a page.
    toast(`${title}: ${text}`);
  }
}

/** Tells the hub that the user has this session in front of them, so that nothing about it is sent. */
export function useLooking(id: string): void {
  useEffect(() => {
    const tell = (): void => {
      const { api, self } = connection.value;
      const isLooking =
        document.visibilityState === "visible" && document.hasFocus() && Date.now() - lastInput < AWAY_MS;
      if (isLooking && self?.kind === "owner") api?.notification.looking({ id }).catch(() => {});
    };
    const timer = setInterval(tell, LOOK_MS / 2);
    tell();
    return () => clearInterval(timer);
  }, [id]);
}
