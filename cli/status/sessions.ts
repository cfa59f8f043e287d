import type { LocalSession, SessionsStatus } from "../../ipc/sessions.ts";
import { plural, printable } from "../../platform/text.ts";
import type { Section } from "./section.ts";

export const sessionsSection: Section<SessionsStatus> = {
  empty: { sessions: [], links: [], problems: [] },
  json: ({ sessions, links }) => ({ sessions, links }),
  lines: ({ sessions }) => sessions.flatMap(sessionLines),
  summary({ sessions }) {
    const asking = sessions.filter(({ state }) => state === "attention").length;
    if (sessions.length === 0) return undefined;
    return plural(sessions.length, "session") + (asking > 0 ? ` (${asking} asking for attention)` : "");
  },
  // A hub that is away is reported once, for its link.
  problems: () => [],
};

export function describeViewers({ viewers }: Pick<LocalSession, "viewers">): string {
  return viewers.map(({ name, canType }) => (canType ? name : `${name} (view-only)`)).join(", ");
}

function sessionLines(session: LocalSession): string[] {
  const { id, name, kind, dir, state, pid, restored, link, startedBy } = session;
  const known = state !== "offline";
  const facts = [
    known ? state : "NOT known to be running",
    pid && `pid ${pid}`,
    restored && "restored",
    session.fence?.confined && "confined",
    session.fence?.memoryKills &&
      `${plural(session.fence.memoryKills, "process", "processes")} killed for lack of memory`,
  ];
  return [
    `Session ${id}${name ? ` (${name})` : ""}: ${kind} in ${dir}, ${facts.filter(Boolean).join(", ")}`,
    `  asked for by ${startedBy} through ${link}${known ? `; attached: ${describeViewers(session) || "nobody"}` : ""}`,
  ].map(printable);
}
