// The panel's sync buttons run the commands that the CLI runs, and show the machine's own answer.
import type { ComponentChildren } from "preact";
import type { HubPairing } from "../../../protocol/api/sync.ts";
import type { SyncCommand } from "../../../protocol/sync-commands.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { Button } from "../ui/button.tsx";
import { messageOf } from "../ui/format.ts";
import { Tag } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";
import type { SyncSwitch } from "./pairing-state.ts";

export async function runCommand({ id }: HubPairing, command: SyncCommand): Promise<void> {
  toast((await api().sync.run({ id, command })).message);
}

interface CommandProps {
  pairing: HubPairing;
  command: SyncCommand;
  label?: string;
  children: ComponentChildren;
}

export function CommandButton({ pairing, command, label, children }: CommandProps) {
  if (!useIsOwner()) return null;
  return (
    <Button label={label} disabled={!pairing.controllable} onClick={() => runCommand(pairing, command)}>
      {children}
    </Button>
  );
}

/** One switch over one pairing or several. Where they disagree it says so, and offers both directions. */
export function PairingSwitch({ kind, pairings }: { kind: SyncSwitch; pairings: HubPairing[] }) {
  const isOwner = useIsOwner();
  const affected = pairings.filter(kind.appliesTo);
  if (affected.length === 0) return null;
  const off = affected.filter(kind.offBy);
  const on = affected.filter((pairing) => !kind.offBy(pairing));
  const movable = (to: boolean): HubPairing[] =>
    (to ? off : on).filter((pairing) => isOwner && pairing.controllable && kind.offBy(pairing) !== "machine");
  const turn = (to: boolean): Promise<unknown> =>
    Promise.all(movable(to).map((pairing) => runCommand(pairing, kind.command(to)))).catch((error) =>
      toast(messageOf(error), true),
    );

  if (on.length > 0 && off.length > 0) {
    return (
      <fieldset class="inline" aria-label={kind.name}>
        {kind.name}
        <Tag tone="warn">
          {on.length} on, {off.length} off
        </Tag>
        <Button disabled={movable(true).length === 0} onClick={() => turn(true)}>
          All on
        </Button>
        <Button disabled={movable(false).length === 0} onClick={() => turn(false)}>
          All off
        </Button>
      </fieldset>
    );
  }
  const isOn = on.length > 0;
  return (
    <span class="inline">
      <button
        type="button"
        class="switch"
        role="switch"
        title={kind.meaning}
        aria-checked={isOn}
        disabled={movable(!isOn).length === 0}
        onClick={() => turn(!isOn)}
      >
        {kind.name}
      </button>
      {off.some((pairing) => kind.offBy(pairing) === "machine") && (
        <small>
          Off on the machine: <code>{kind.localCommand}</code>
        </small>
      )}
    </span>
  );
}
