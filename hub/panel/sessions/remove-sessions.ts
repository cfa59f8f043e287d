import type { Session } from "../../../protocol/api/sessions.ts";
import { api } from "../data/connection.ts";
import { confirmThen } from "../ui/dialog.tsx";
import { count } from "../ui/format.ts";
import { toast } from "../ui/toast.tsx";

/** Removes ended sessions. It asks first when transcripts would go with them. */
export async function removeSessions(ended: Session[], afterwards?: () => void): Promise<void> {
  async function remove(): Promise<void> {
    const results = await Promise.all(ended.map(({ id }) => api().session.remove({ id })));
    const worktrees = results.flatMap(({ worktree }) => worktree ?? []);
    if (worktrees.length > 0)
      toast(
        worktrees.map(({ message }) => message).join("\n"),
        worktrees.some(({ removed }) => !removed),
      );
    afterwards?.();
  }
  const transcripts = ended.filter(({ acp }) => acp).length;
  if (transcripts === 0) return remove();
  const consequence = `This deletes ${count(transcripts, "transcript")} for good, with any attachments.`;
  confirmThen(`Remove ${count(ended.length, "ended session")}?`, consequence, "Remove", remove);
}
