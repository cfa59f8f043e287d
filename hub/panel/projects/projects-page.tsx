import type { Project } from "../../../protocol/api/projects.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { sessions } from "../data/queries.ts";
import { go, href } from "../data/route.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf } from "../ui/fields.tsx";
import { count } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Answer, Page } from "../ui/page.tsx";
import { Empty, Tag } from "../ui/parts.tsx";
import { PromptField } from "./project-page.tsx";
import { projects } from "./queries.ts";
import { Worktrees } from "./worktrees.tsx";

export function ProjectsPage() {
  const create = useIsOwner() && (
    <Button look="primary" icon="plus" shortcut="n" onClick={() => openDialog(<NewProject />)}>
      New project
    </Button>
  );
  return (
    <Page
      title="Projects"
      summary="Notes that sessions share on every machine, and a prompt to open each with."
      actions={create}
    >
      <Answer to={useLive(projects)}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="folder" title="No projects yet">
              Make one for work that takes more than one session.
            </Empty>
          ) : (
            <ul class="card rows">
              {[...all.filter(({ archived }) => !archived), ...all.filter(({ archived }) => archived)].map(
                (project) => (
                  <ProjectRow key={project.id} project={project} />
                ),
              )}
            </ul>
          )
        }
      </Answer>
      <Worktrees />
    </Page>
  );
}

function ProjectRow({ project: { id, name, prompt, archived } }: { project: Project }) {
  const running = useLive(sessions).data?.filter(({ project, ending }) => project?.id === id && !ending).length ?? 0;
  return (
    <li class="row">
      <div class="row-text">
        <a class="row-link clip" href={href("projects", id)}>
          <strong>{name}</strong>
        </a>
        <small class="clip">{prompt?.slice(0, 300) ?? "No seeding prompt"}</small>
      </div>
      {running > 0 && <Tag tone="busy">{count(running, "session")}</Tag>}
      {archived && <Tag>Archived</Tag>}
      <Icon name="next" />
    </li>
  );
}

function NewProject() {
  async function run(fields: FormData): Promise<void> {
    const created = await api().project.create({
      name: textOf(fields, "name") ?? "",
      prompt: textOf(fields, "prompt"),
    });
    projects.update({ data: [...(projects.value.data ?? []).filter(({ id }) => id !== created.id), created] });
    go("projects", created.id);
  }
  return (
    <Dialog title="New project" wide action={{ label: "Create", run }}>
      <Field label="Name">
        {(control) => <input {...control} name="name" required maxLength={64} autocomplete="off" />}
      </Field>
      <PromptField />
    </Dialog>
  );
}
