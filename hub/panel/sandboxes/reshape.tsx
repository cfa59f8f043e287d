import type { Machine } from "../../../protocol/api/machines.ts";
import type { Resources, Sandbox } from "../../../protocol/sandbox-fleet.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, textOf } from "../ui/fields.tsx";
import { startFlow } from "./flows.tsx";

const GIB = 1024 ** 3;

export function Reshape({ machine, sandbox: { slug, resources } }: { machine: Machine; sandbox: Sandbox }) {
  const engine = machine.facts?.engine;
  const now = {
    memoryGib: resources?.memoryBytes ? Math.ceil(resources.memoryBytes / GIB) : null,
    cpus: resources?.cpus ? Math.ceil(resources.cpus) : null,
    privileged: resources?.privileged ?? false,
    gpu: resources?.gpu ?? false,
  } satisfies Resources;

  function run(fields: FormData): Promise<void> {
    const cap = (name: string): number | null => Number(textOf(fields, name)) || null;
    const wanted = {
      memoryGib: cap("memoryGib"),
      cpus: cap("cpus"),
      privileged: fields.has("privileged"),
      gpu: fields.has("gpu"),
    };
    // Only what the user changed is sent, so that a setting of the sandbox's own does not become the owner's.
    const changed = Object.entries(wanted).filter(([name, value]) => value !== now[name as keyof Resources]);
    if (changed.length === 0) throw new Error("Nothing was changed.");
    return startFlow(machine.name, `Reshape ${slug}`, { op: "reshape", slug, resources: Object.fromEntries(changed) });
  }

  const caps = [
    { name: "memoryGib", label: "Memory in GiB", most: engine && Math.floor(engine.memoryBytes / GIB) },
    { name: "cpus", label: "CPUs", most: engine?.cpus },
  ] as const;
  return (
    <Dialog title={`Resources of ${slug}`} action={{ label: "Apply and restart", run }}>
      <div class="field-pair">
        {caps.map(({ name, label, most }) => (
          <Field key={name} label={label} hint={most && `Up to ${most}`}>
            {(control) => (
              <input
                {...control}
                name={name}
                type="number"
                min={1}
                max={most}
                defaultValue={now[name] ?? ""}
                placeholder="Default"
              />
            )}
          </Field>
        ))}
      </div>
      <label class="check">
        <input type="checkbox" name="gpu" defaultChecked={now.gpu} />
        Use the GPU
      </label>
      <label class="check">
        <input type="checkbox" name="privileged" defaultChecked={now.privileged} />
        Privileged, which lets it reach the whole machine
      </label>
    </Dialog>
  );
}
