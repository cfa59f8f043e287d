import type { Project } from "../../../protocol/api/projects.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { SessionList } from "../sessions/session-list.tsx";
import { StartSessionButton } from "../sessions/start-session.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf } from "../ui/fields.tsx";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty, Notice } from "../ui/parts.tsx";
import { Notes } from "./notes.tsx";
import { projects } from "./queries.ts";

const BACK = { href: href("projects"), label: "Projects" };

export function ProjectPage({ id }: { id: string }) {
  const answer = useLive(projects);
  const project = answer.data?.find((each) => each.id === id);
  if (project) return <OpenProject project={project} />;
  return (
    <Page title="Project" back={BACK}>
      <Answer to={answer}>{() => <Empty icon="folder" title="This hub has no such project" />}</Answer>
    </Page>
  );
}

function OpenProject({ project }: { project: Project }) {
  const { id, name, prompt, archived, folder } = project;
  const isOwner = useIsOwner();
  const own = useLive(sessions).data?.filter((session) => session.project?.id === id) ?? [];
  const actions = isOwner && (
    <>
      <Button onClick={() => api().project.archive({ id, archived: !archived })}>
        {archived ? "Restore" : "Archive"}
      </Button>
      {!archived && <StartSessionButton project={id} />}
    </>
  );
  const edit = (): void =>
    openDialog(
      <Dialog
        title={name}
        wide
        action={{
          label: "Save",
          run: (fields) => api().project.update({ id, prompt: textOf(fields, "prompt") ?? "" }),
        }}
      >
        <PromptField prompt={prompt} />
      </Dialog>,
    );
  return (
    <Page
      title={name}
      back={BACK}
      actions={actions}
      summary={
        <>
          At the hub, its notes are in <span class="path">{folder}</span>
        </>
      }
    >
      {archived && <Notice tone="idle">This project is archived, so it starts no sessions.</Notice>}
      <Section
        title="Seeding prompt"
        actions={
          isOwner && (
            <Button label="Edit the seeding prompt" onClick={edit}>
              Edit
            </Button>
          )
        }
      >
        {prompt ? <p class="card seed">{prompt}</p> : <p class="muted">None. New sessions open with no message.</p>}
      </Section>
      <Notes project={id} />
      {own.length > 0 && (
        <Section title="Sessions">
          <SessionList sessions={own} />
        </Section>
      )}
    </Page>
  );
}

export function PromptField({ prompt }: { prompt?: string }) {
  return (
    <Field label="Seeding prompt" hint="Optional. Each new session opens with it, and is told where the notes are.">
      {(control) => <textarea {...control} class="document" name="prompt" rows={8} defaultValue={prompt} />}
    </Field>
  );
}
