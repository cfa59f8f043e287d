import { useLive } from "../data/live.ts";
import { Field, textOf } from "../ui/fields.tsx";
import { projects } from "./queries.ts";

/** The part of the form for a new session that chooses its project and worktree. */
export function WorkFields({ project }: { project?: string }) {
  const open = useLive(projects).data?.filter(({ archived }) => !archived) ?? [];
  return (
    <>
      {open.length > 0 && (
        <Field label="Project">
          {(control) => (
            <select {...control} name="project">
              <option value="">None</option>
              {open.map(({ id, name }) => (
                <option key={id} value={id} selected={id === project}>
                  {name}
                </option>
              ))}
            </select>
          )}
        </Field>
      )}
      <label class="check">
        <input type="checkbox" name="worktree" />
        Work in a new git worktree, on its own branch
      </label>
    </>
  );
}

export function workOf(fields: FormData): { project?: string; worktree: boolean } {
  return { project: textOf(fields, "project"), worktree: fields.has("worktree") };
}
