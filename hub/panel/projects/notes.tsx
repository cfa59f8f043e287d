import { useMemo } from "preact/hooks";
import type { Note } from "../../../protocol/api/projects.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { Button } from "../ui/button.tsx";
import { confirmThen, Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf, VERBATIM } from "../ui/fields.tsx";
import { formatBytes } from "../ui/format.ts";
import { Answer, Section } from "../ui/page.tsx";
import { Time } from "../ui/parts.tsx";

export function Notes({ project }: { project: string }) {
  const query = useMemo(() => new LiveQuery(["note"], (hub) => hub.note.list({ project })), [project]);
  const create = useIsOwner() && (
    <Button icon="plus" onClick={() => openDialog(<NoteEditor project={project} content="" version="" />)}>
      New note
    </Button>
  );
  return (
    <Section title="Notes" actions={create}>
      <Answer to={useLive(query)}>
        {(notes) =>
          notes.length === 0 ? (
            <p class="muted">None yet. What a session writes in $TOWLINE_CONTEXT appears here.</p>
          ) : (
            <ul class="card rows">
              {notes.map((note) => (
                <NoteRow key={note.path} project={project} note={note} />
              ))}
            </ul>
          )
        }
      </Answer>
    </Section>
  );
}

function NoteRow({ project, note: { path, size, modified } }: { project: string; note: Note }) {
  const open = async (): Promise<void> =>
    openDialog(<NoteEditor project={project} path={path} {...(await api().note.read({ project, path }))} />);
  const remove = (): void =>
    confirmThen(`Delete ${path}?`, "It goes from the hub and from each machine.", "Delete note", () =>
      api().note.delete({ project, path }),
    );
  return (
    <li class="row">
      <div class="row-text">
        <strong class="clip">{path}</strong>
        <small>
          {formatBytes(size)} · changed <Time at={modified} />
        </small>
      </div>
      <Button label={`Open ${path}`} onClick={open}>
        Open
      </Button>
      {useIsOwner() && <Button look="quiet" icon="close" label={`Delete ${path}`} onClick={remove} />}
    </li>
  );
}

interface EditorProps {
  project: string;
  /** Absent for a new note. */
  path?: string;
  content: string;
  version: string;
}

/** A note that an agent has changed meanwhile is not saved over, and the text stays in the dialog. */
function NoteEditor({ project, path, content, version }: EditorProps) {
  const isOwner = useIsOwner();
  function run(fields: FormData): Promise<unknown> {
    // A text area forgets which line ending it was given.
    const text = String(fields.get("content")).replace(/\r?\n/g, content.includes("\r\n") ? "\r\n" : "\n");
    return api().note.write({ project, path: path ?? textOf(fields, "path") ?? "", content: text, version });
  }
  return (
    <Dialog title={path ?? "New note"} wide action={isOwner ? { label: "Save", run } : undefined}>
      {path === undefined && (
        <Field label="File name">
          {(control) => <input {...control} {...VERBATIM} name="path" required placeholder="decisions.md" />}
        </Field>
      )}
      <Field label="Text">
        {(control) => (
          <textarea {...control} class="document" name="content" rows={16} readOnly={!isOwner} defaultValue={content} />
        )}
      </Field>
    </Dialog>
  );
}
