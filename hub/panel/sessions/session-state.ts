import type { Session, SessionState } from "../../../protocol/api/sessions.ts";
import type { Tone } from "../ui/parts.tsx";

export const SESSION_LOOKS: Record<SessionState, { label: string; tone: Tone }> = {
  attention: { label: "Needs you", tone: "warn" },
  working: { label: "Working", tone: "busy" },
  idle: { label: "Idle", tone: "good" },
  moving: { label: "Moving", tone: "busy" },
  offline: { label: "Offline", tone: "bad" },
  ended: { label: "Ended", tone: "idle" },
};

export function isRunning({ state }: Session): boolean {
  return state !== "ended" && state !== "offline";
}

export { sessionName } from "../../../protocol/choose-session.ts";

/** The sessions that this tab started. Their terminals take its size at once, even on a phone. */
export const startedHere = new Set<string>();
