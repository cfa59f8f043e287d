import type { SessionsStatus } from "../../ipc/sessions.ts";
import { sessionsState, storedSession } from "../../state/sessions.ts";

export function storedSessionsStatus(): SessionsStatus {
  const { state, problem } = sessionsState.read();
  return { sessions: state.sessions.map(storedSession), links: [], problems: problem ? [problem] : [] };
}
