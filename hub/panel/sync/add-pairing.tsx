import { useState } from "preact/hooks";
import type { Invitation } from "../../../protocol/api/machines.ts";
import type { PairingMode } from "../../../protocol/sync-report.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { pairings } from "../data/queries.ts";
import { InvitationSteps } from "../machines/invitation.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Choices } from "../ui/fields.tsx";
import { Notice } from "../ui/parts.tsx";

const MODES = [
  { value: "sync", label: "Files and ports", detail: "One computer at a time" },
  { value: "mirror", label: "Ports only", detail: "Any number of computers" },
] as const;

const CONSEQUENCES: Record<PairingMode, string> = {
  sync: "Whatever works in the workspace can create, change and delete files in the paired folder, and its servers appear on that computer's localhost. Synced code runs there if you build it.",
  mirror: "The workspace's servers appear on that computer's localhost.",
};

export function AddPairingButton() {
  if (!useIsOwner()) return null;
  return (
    <Button look="primary" icon="plus" shortcut="n" onClick={() => openDialog(<ChooseMode />)}>
      Pair a computer
    </Button>
  );
}

function ChooseMode() {
  const existing = useLive(pairings).data ?? [];
  const holder = existing.find(({ mode }) => mode === "sync");
  const [mode, setMode] = useState<PairingMode>(holder ? "mirror" : "sync");
  async function run(): Promise<void> {
    const invitation = await api().sync.pair({ mode });
    openDialog(<AwaitPairing mode={mode} invitation={invitation} known={existing.map(({ id }) => id)} />);
  }
  return (
    <Dialog title="Pair a computer" action={{ label: "Continue", run }}>
      <Choices legend="What it gets" choices={MODES} value={mode} onChange={setMode} />
      {holder && mode === "sync" && (
        <Notice tone="warn">
          {holder.machine} has the files now. To move them to another computer, add <code>--takeover</code> to the
          command.
        </Notice>
      )}
    </Dialog>
  );
}

function AwaitPairing({ mode, invitation, known }: { mode: PairingMode; invitation: Invitation; known: number[] }) {
  const arrived = useLive(pairings).data?.find(
    (pairing) => !known.includes(pairing.id) && pairing.mode === mode && pairing.online,
  );
  return (
    <Dialog wide title="Pair a computer">
      {arrived ? (
        <Notice tone="good">{arrived.machine} is paired.</Notice>
      ) : (
        <InvitationSteps first={invitation} renew={() => api().sync.pair({ mode })} consequence={CONSEQUENCES[mode]} />
      )}
    </Dialog>
  );
}
