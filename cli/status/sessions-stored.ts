import type { SessionsStatus } from "../../ipc/sessions.ts";

export function storedSessionsStatus(): SessionsStatus {
  return { problems: [] };
}
