import type { Session } from "../../../protocol/api/sessions.ts";
import { api } from "../data/connection.ts";
import { confirmThen } from "../ui/dialog.tsx";
import { count } from "../ui/format.ts";

/** Removes ended sessions. It asks first when transcripts would go with them. */
export async function removeSessions(ended: Session[], afterwards?: () => void): Promise<void> {
  const remove = (): Promise<void> =>
    Promise.all(ended.map(({ id }) => api().session.remove({ id }))).then(() => afterwards?.());
  const transcripts = ended.filter(({ acp }) => acp).length;
  if (transcripts === 0) return remove();
  const consequence = `This deletes ${count(transcripts, "transcript")} for good, with any attachments.`;
  confirmThen(`Remove ${count(ended.length, "ended session")}?`, consequence, "Remove", remove);
}
