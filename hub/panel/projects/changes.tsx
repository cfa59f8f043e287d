import { useEffect, useMemo } from "preact/hooks";
import type { Session } from "../../../protocol/api/sessions.ts";
import type { Diff, GitStatus } from "../../../protocol/session-work.ts";
import { revealed } from "../../../protocol/tool-request.ts";
import { Patch } from "../chat/patch.tsx";
import { api, connection, useIsOwner } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { useStore } from "../data/store.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf } from "../ui/fields.tsx";
import { count, messageOf } from "../ui/format.ts";
import { Answer } from "../ui/page.tsx";
import { Notice, Tag } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";
import { splitPatch } from "./split-patch.ts";

const OPEN_FILES = 20;
const NO_CONTENT = "A view-only token does not show what is in the files.";

export function ChangesButton({ session: { id } }: { session: Session }) {
  if (useStore(connection).self?.subject) return null;
  return (
    <div class="actions">
      <Button icon="branch" label="Changes" onClick={() => openDialog(<Changes id={id} />)}>
        Changes
      </Button>
    </div>
  );
}

function Changes({ id }: { id: string }) {
  const isOwner = useIsOwner();
  // The list of files stands by itself where their content is refused.
  const query = useMemo(
    () =>
      new LiveQuery(["git", "file"], (hub) =>
        Promise.all([hub.git.status({ id }), isOwner ? hub.git.diff({ id }).catch(messageOf) : NO_CONTENT]),
      ),
    [id, isOwner],
  );
  // The machine audits each look, so the panel asks again when the agent starts or stops working, and not on a timer.
  const state = useLive(sessions).data?.find((session) => session.id === id)?.state;
  useEffect(() => void query.refresh(), [query, state]);
  const answer = useLive(query);
  const status = answer.data?.[0];
  const canCommit = isOwner && status !== undefined && status.total > 0;
  const staged = status?.files.filter((file) => file.staged).length ?? 0;

  async function run(fields: FormData): Promise<void> {
    const { commit } = await api().git.commit({ id, message: textOf(fields, "message") ?? "", all: staged === 0 });
    toast(`Committed ${commit.slice(0, 7)}.`);
  }
  const label = staged > 0 ? `Commit ${count(staged, "staged file")}` : "Commit all";
  return (
    <Dialog title="Changes" wide closeLabel="Close" action={canCommit ? { label, run } : undefined}>
      <div class="stack changes">
        <div class="spread">
          {status ? <Branch status={status} /> : <span />}
          <Button icon="sync" look="quiet" onClick={() => query.refresh()}>
            Refresh
          </Button>
        </div>
        <Answer to={answer}>
          {([{ files, total }, diff]) => (
            <>
              {total > 0 ? <Uncommitted id={id} files={files} /> : <p class="muted">Nothing is uncommitted.</p>}
              {typeof diff === "string" ? <p class="muted">{diff}</p> : <Patches diff={diff} />}
            </>
          )}
        </Answer>
        {canCommit && (
          <Field label="Commit message" hint="The repository's hooks do not run.">
            {(control) => <input {...control} name="message" required autocomplete="off" />}
          </Field>
        )}
      </div>
    </Dialog>
  );
}

function Branch({ status: { branch, against, ahead, behind } }: { status: GitStatus }) {
  return (
    <p>
      <code>{branch ?? "No branch"}</code>{" "}
      {against && (
        <span class="muted">
          {count(ahead, "commit")} ahead of {against}
          {behind > 0 && `, ${behind} behind`}
        </span>
      )}
    </p>
  );
}

function Uncommitted({ id, files }: { id: string; files: GitStatus["files"] }) {
  const isOwner = useIsOwner();
  return (
    <ul class="card rows uncommitted" aria-label="Uncommitted files">
      {files.map(({ path, staged, unstaged }) => {
        const [verb, change] = unstaged ? (["Stage", "stage"] as const) : (["Unstage", "unstage"] as const);
        return (
          <li class="row" key={path}>
            <span class="row-text path">{revealed(path)}</span>
            {staged && <Tag tone="good">staged</Tag>}
            {unstaged && <Tag tone={unstaged === "conflicted" ? "bad" : "idle"}>{unstaged}</Tag>}
            {isOwner && (
              <Button look="quiet" label={`${verb} ${path}`} onClick={() => api().git[change]({ id, paths: [path] })}>
                {verb}
              </Button>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Patches({ diff }: { diff: Diff }) {
  const files = useMemo(() => splitPatch(diff.patch), [diff.patch]);
  return (
    <>
      {files.map(({ path, hunks, summary, added, removed }, index) => (
        <details class="card file-patch" key={path + summary} open={index < OPEN_FILES}>
          <summary>
            <span class="path">{revealed(path)}</span> <span data-tone="good">+{added}</span>{" "}
            <span data-tone="bad">−{removed}</span>
          </summary>
          {hunks ? <Patch patch={hunks} /> : <p class="muted">{summary}</p>}
        </details>
      ))}
      {diff.truncated && (
        <Notice tone="warn">
          The diff is too long to show whole. See a part with: <code>towline session diff ID PATH</code>
        </Notice>
      )}
    </>
  );
}
