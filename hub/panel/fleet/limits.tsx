import type { Session } from "../../../protocol/api/sessions.ts";
import {
  CAP_NAMES,
  type CapName,
  type Caps,
  type CapsChange,
  describeCaps,
  describeFence,
  namesOf,
  parseCap,
  writeSize,
} from "../../../protocol/caps.ts";
import type { Capping } from "../../../protocol/fleet.ts";
import { api } from "../data/connection.ts";
import { useSessionHost } from "../machines/machine-parts.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf, VERBATIM } from "../ui/fields.tsx";
import { Tag } from "../ui/parts.tsx";

const FIELDS: Record<CapName, { label: string; hint: string }> = {
  memory: { label: "Memory", hint: "Such as 4G" },
  cpus: { label: "Cores", hint: "Such as 1.5" },
  processes: { label: "Processes", hint: "Threads count too" },
};

function written(caps: Caps, name: CapName): string | undefined {
  const cap = caps[name];
  return cap === undefined ? undefined : name === "memory" ? writeSize(cap) : String(cap);
}

/** A field for each cap that the machine can enforce. */
export function CapFields({ capping, caps = {} }: { capping: Capping; caps?: Caps }) {
  return (
    <div class="field-pair narrow">
      {CAP_NAMES.filter((name) => capping.enforces.includes(name)).map((name) => (
        <Field key={name} {...FIELDS[name]}>
          {(control) => (
            <input
              {...control}
              {...VERBATIM}
              name={name}
              defaultValue={written(caps, name)}
              placeholder={written(capping.most, name) ?? "No cap"}
            />
          )}
        </Field>
      ))}
    </div>
  );
}

/** The caps whose fields no longer say `before`. A blank one is lifted. */
export function typedCaps(fields: FormData, before: Caps = {}): CapsChange {
  const changed = CAP_NAMES.filter((name) => textOf(fields, name) !== written(before, name));
  return Object.fromEntries(changed.map((name) => [name, parseCap(name, textOf(fields, name) ?? "none")]));
}

export function LimitsButton({ session }: { session: Session }) {
  const capping = useSessionHost(session.machine)?.fleet?.capping;
  if (!capping?.backend || !session.fence) return null;
  return (
    <Button icon="settings" label="Limits" onClick={() => openDialog(<Limits session={session} capping={capping} />)}>
      Limits
    </Button>
  );
}

function Limits({ session: { id, machine, fence }, capping }: { session: Session; capping: Capping }) {
  const run = (fields: FormData) => api().fleet.limit({ id, caps: typedCaps(fields, fence?.caps) });
  return (
    <Dialog title="Limits" action={{ label: "Apply", run }}>
      <p>
        They apply at once, to the agent and all that it has started.
        {namesOf(capping.most).length > 0 && ` The owner of ${machine} allows at most ${describeCaps(capping.most)}.`}
      </p>
      <CapFields capping={capping} caps={fence?.caps} />
    </Dialog>
  );
}

export function FenceTags({ session: { fence, ending } }: { session: Session }) {
  if (!fence || ending) return null;
  const title = describeFence(fence);
  return (
    <>
      {fence.confined && <Tag title={title}>Confined</Tag>}
      {fence.memoryKills > 0 ? (
        <Tag tone="warn" title={title}>
          Ran out of memory
        </Tag>
      ) : (
        namesOf(fence.caps).length > 0 && <Tag title={title}>Capped</Tag>
      )}
    </>
  );
}
