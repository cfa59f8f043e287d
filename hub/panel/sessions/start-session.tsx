import { useId, useState } from "preact/hooks";
import type { HubClient } from "../../../protocol/api/contract.ts";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { SessionHost } from "../../../protocol/api/sessions.ts";
import { changeCaps } from "../../../protocol/caps.ts";
import { AUTO_MACHINE } from "../../../protocol/labels.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { lastKind, lastMachine } from "../data/preferences.ts";
import { machines, sessionHosts, sessions } from "../data/queries.ts";
import { go } from "../data/route.ts";
import { withAutoHost } from "../fleet/auto-host.ts";
import { CapFields, typedCaps } from "../fleet/limits.tsx";
import { WorkFields, workOf } from "../projects/start-fields.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Choices, Field, textOf, VERBATIM } from "../ui/fields.tsx";
import { formatBytes, shortPath } from "../ui/format.ts";
import { Notice } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";
import { startedHere } from "./session-state.ts";

/** Starts a session and opens it. */
export async function startSession(request: Parameters<HubClient["session"]["start"]>[0]): Promise<void> {
  const started = await api().session.start(request);
  if (started.placement) toast(`Chose ${started.machine}. ${started.placement.why}`);
  startedHere.add(started.id);
  // Its page must not open on a list from before it was started.
  sessions.update({ data: [started, ...(sessions.value.data ?? []).filter(({ id }) => id !== started.id)] });
  void sessions.refresh();
  go("sessions", started.id);
}

interface Preset {
  machine?: string;
  project?: string;
}

export function StartSessionButton(preset: Preset) {
  // Held here, so that the dialog opens with its choices in place.
  useLive(sessionHosts);
  if (!useIsOwner()) return null;
  return (
    <Button look="primary" icon="plus" shortcut="n" onClick={() => openDialog(<StartSession {...preset} />)}>
      New session
    </Button>
  );
}

function StartSession({ machine, project }: Preset) {
  const hosts = withAutoHost(useLive(sessionHosts).data ?? []);
  const linked = new Map(useLive(machines).data?.map((each) => [each.name, each]));
  const earlier = useLive(sessions).data ?? [];
  const [chosenMachine, chooseMachine] = useState(machine);
  const [chosenKind, chooseKind] = useState(lastKind.value);
  const folderList = useId();

  const ready = hosts.filter((each) => each.ready);
  const host =
    hosts.find((each) => each.machine === chosenMachine) ??
    ready.find((each) => each.machine === lastMachine.value) ??
    ready[0] ??
    hosts[0];
  const kinds = host?.kinds.filter(({ available }) => available) ?? [];
  const kind = kinds.find(({ name }) => name === chosenKind) ?? kinds[0];
  const home = host && linked.get(host.machine)?.facts?.home;
  const folders = new Set([
    ...earlier.flatMap((each) => (each.machine === host?.machine ? (each.worktree?.repository ?? each.dir) : [])),
    ...(host?.roots ?? []),
  ]);

  async function run(fields: FormData): Promise<void> {
    if (!host || !kind) return;
    await startSession({
      machine: host.machine,
      kind: kind.name,
      dir: textOf(fields, "dir"),
      name: textOf(fields, "name"),
      caps: changeCaps({}, typedCaps(fields)),
      ...workOf(fields),
    });
    lastMachine.set(host.machine);
    lastKind.set(kind.name);
  }

  return (
    <Dialog title="New session" action={{ label: "Start", run, disabled: !host?.ready || !kind }}>
      <Choices
        legend="Machine"
        value={host?.machine}
        onChange={chooseMachine}
        choices={hosts.map((each) => ({
          value: each.machine,
          label: each.machine,
          detail: roomOn(each, linked.get(each.machine)),
        }))}
      />
      {host?.problem && <Notice tone="warn">{host.problem}</Notice>}
      {kinds.length > 0 && (
        <Choices
          legend="Agent"
          value={kind?.name}
          onChange={chooseKind}
          choices={kinds.map(({ name, title, version }) => ({ value: name, label: title, detail: version }))}
        />
      )}
      {host && <MissingKinds host={host} />}
      {host?.ready && (
        <div class="field-pair" key={host.machine}>
          <Field label="Folder" hint={`Within ${host.roots.map((root) => shortPath(root, home)).join(", ")}`}>
            {(control) => (
              <input
                {...control}
                {...VERBATIM}
                name="dir"
                list={folderList}
                placeholder={shortPath(host.roots[0] ?? "", home)}
              />
            )}
          </Field>
          <Field label="Name">
            {(control) => <input {...control} name="name" maxLength={100} autocomplete="off" placeholder="Optional" />}
          </Field>
          <datalist id={folderList}>
            {[...folders].map((folder) => (
              <option key={folder} value={folder} />
            ))}
          </datalist>
        </div>
      )}
      {host?.ready && <WorkFields project={project} />}
      {host?.fleet && host.fleet.capping.enforces.length > 0 && (
        <details>
          <summary class="muted">Limits</summary>
          <CapFields capping={host.fleet.capping} />
        </details>
      )}
    </Dialog>
  );
}

function roomOn(host: SessionHost, machine?: Machine): string {
  if (!host.ready) return machine?.online ? "Not ready" : "Offline";
  if (!machine && host.machine === AUTO_MACHINE) return "Most room";
  return machine?.vitals ? `${formatBytes(machine.vitals.memory.free)} free` : "Ready";
}

/** The agents that a machine looked for and did not find, and where it looked. */
export function MissingKinds({ host }: { host: SessionHost }) {
  const missing = host.kinds.filter(({ available }) => !available);
  if (missing.length === 0) return null;
  return (
    <details class="muted" open={missing.length === host.kinds.length}>
      <summary>Not found: {missing.map(({ title }) => title).join(", ")}</summary>
      {missing.map(({ name, problem }) => (
        <p key={name}>{problem}</p>
      ))}
      <p>
        To run something else, on that machine: <code>towline kinds add NAME -- COMMAND</code>
      </p>
    </details>
  );
}
