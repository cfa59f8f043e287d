import type { SessionsStatus } from "../../ipc/sessions.ts";
import type { Section } from "./section.ts";

export const sessionsSection: Section<SessionsStatus> = {
  empty: { problems: [] },
  json: (status) => status,
  lines: () => [],
  summary: () => undefined,
  problems: () => [],
};
