import type { Software, SoftwareChange } from "../../../protocol/fleet.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useSessionHost } from "../machines/machine-parts.tsx";
import { Button } from "../ui/button.tsx";
import { confirmThen, Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, textOf, VERBATIM } from "../ui/fields.tsx";
import { Section } from "../ui/page.tsx";
import { Notice, Status, Tag } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";

/** The agents that Towline has installed on a machine, or can. */
export function AgentSoftware({ machine }: { machine: string }) {
  const fleet = useSessionHost(machine)?.fleet;
  const isOwner = useIsOwner();
  if (!fleet) return null;
  const canChange = isOwner && fleet.managesSoftware;
  const shown = fleet.software.filter(({ version }) => canChange || version);
  return (
    <Section title="Agent software">
      {!fleet.managesSoftware && (
        <Notice tone="idle">
          To install and update agents from here, run <code>towline software allow</code> on that computer.
        </Notice>
      )}
      {shown.length > 0 && (
        <ul class="card rows">
          {shown.map((software) => (
            <SoftwareRow key={software.name} machine={machine} software={software} canChange={canChange} />
          ))}
        </ul>
      )}
    </Section>
  );
}

function SoftwareRow({ machine, software, canChange }: { machine: string; software: Software; canChange: boolean }) {
  const { name, title, version, pinnedBy, busy } = software;
  const change = (action: SoftwareChange["action"]) => api().fleet.software({ machine, name, action });
  async function install(): Promise<void> {
    const now = await change("install");
    toast(now.version === version ? `${title} is up to date.` : `New sessions get ${title} ${now.version}.`);
  }
  const remove = (): void =>
    confirmThen(
      `Remove ${title} from ${machine}?`,
      "Running sessions keep it. New ones get the copy on that computer's PATH, if it has one. Logins and conversations stay.",
      "Remove",
      () => change("remove"),
    );
  const button = (text: string, onClick: () => unknown, look?: "quiet") => (
    <Button look={look} label={`${text} ${title}`} disabled={busy} onClick={onClick}>
      {text}
    </Button>
  );
  return (
    <li class="row">
      <div class="row-text">
        <strong class="clip">{title}</strong>
        <small class="clip">{version ?? "Not installed by Towline"}</small>
      </div>
      {busy && <Status tone="busy">Working</Status>}
      {pinnedBy && <Tag>{pinnedBy === "machine" ? "Pinned on the machine" : "Pinned"}</Tag>}
      {canChange && pinnedBy !== "machine" && (
        <div class="actions">
          {version && button("Remove", remove, "quiet")}
          {pinnedBy
            ? button("Unpin", () => change("unpin"))
            : button("Pin", () => openDialog(<Pin machine={machine} software={software} />), "quiet")}
          {!pinnedBy && button(version ? "Update" : "Install", install)}
        </div>
      )}
    </li>
  );
}

function Pin({ machine, software: { name, title, version, kept } }: { machine: string; software: Software }) {
  const run = (fields: FormData) =>
    api().fleet.software({ machine, name, action: "pin", version: textOf(fields, "version") });
  return (
    <Dialog title={`Pin ${title} on ${machine}`} action={{ label: "Pin", run }}>
      <p>The version is installed if it is not there yet. New sessions get it, and updates pass it by.</p>
      <Field label="Version" hint={kept.length > 0 ? `On that computer: ${kept.join(", ")}` : "Such as 2.1.0"}>
        {(control) => <input {...control} {...VERBATIM} name="version" defaultValue={version} required />}
      </Field>
    </Dialog>
  );
}
