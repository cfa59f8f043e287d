import { useMemo, useState } from "preact/hooks";
import type { Invitation } from "../../../protocol/api/machines.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { machines } from "../data/queries.ts";
import { go } from "../data/route.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Field, VERBATIM } from "../ui/fields.tsx";
import { Notice } from "../ui/parts.tsx";
import { InvitationSteps } from "./invitation.tsx";

export function AddMachineButton() {
  if (!useIsOwner()) return null;
  return (
    <Button look="primary" icon="plus" shortcut="n" onClick={() => openDialog(<NameMachine />)}>
      Add machine
    </Button>
  );
}

function NameMachine() {
  const [name, setName] = useState("");
  const taken = useLive(machines).data?.some((machine) => machine.name === name);
  async function run(): Promise<void> {
    const [invitation, tokens] = await Promise.all([api().machine.pair({ name }), api().token.list()]);
    openDialog(<AwaitMachine name={name} invitation={invitation} lastToken={tokens.at(-1)?.id ?? 0} />);
  }
  return (
    <Dialog title="Add a machine" action={{ label: "Continue", run }}>
      <Field label="Name" hint="Letters, digits, dots, dashes and underscores.">
        {(control) => (
          <input
            {...control}
            {...VERBATIM}
            required
            placeholder="build-box"
            onInput={(event) => setName(event.currentTarget.value.trim())}
          />
        )}
      </Field>
      {taken && (
        <Notice tone="warn">A machine has that name. The computer that runs the command will take its place.</Notice>
      )}
    </Dialog>
  );
}

/** A token newer than `lastToken` tells the new computer from one that it replaces. */
function AwaitMachine({ name, invitation, lastToken }: { name: string; invitation: Invitation; lastToken: number }) {
  const enrolled = useMemo(
    () =>
      new LiveQuery(["machine"], async (hub) =>
        (await hub.token.list()).some(
          (token) => token.kind === "machine" && token.name === name && token.id > lastToken,
        ),
      ),
    [name, lastToken],
  );
  const online = useLive(machines).data?.find((machine) => machine.name === name)?.online;
  if (useLive(enrolled).data && online) {
    return (
      <Dialog
        wide
        title={`Add ${name}`}
        action={{ label: `Open ${name}`, run: () => go("machines", name) }}
        closeLabel="Close"
      >
        <Notice tone="good">{name} is connected.</Notice>
      </Dialog>
    );
  }
  return (
    <Dialog wide title={`Add ${name}`}>
      <InvitationSteps
        first={invitation}
        renew={() => api().machine.pair({ name })}
        consequence={
          <>
            <strong>Anyone with full access to this hub can do on that computer whatever you allow it there.</strong>{" "}
            Setup asks you what. Allowing <code>shell</code> or <code>sessions</code> amounts to your whole user
            account: every file and every credential in it.
          </>
        }
      />
    </Dialog>
  );
}
