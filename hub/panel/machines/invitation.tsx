import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Invitation } from "../../../protocol/api/machines.ts";
import { Button } from "../ui/button.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { Choices } from "../ui/fields.tsx";
import { count } from "../ui/format.ts";
import { LoopbackNote } from "../ui/loopback-note.tsx";
import { Notice, Status } from "../ui/parts.tsx";

interface Props {
  first: Invitation;
  renew(): Promise<Invitation>;
  /** What the user is about to allow. It stands above the command, while stopping is still easy. */
  consequence: ComponentChildren;
}

/** The command that links or pairs a computer, for as long as its code is good. */
export function InvitationSteps({ first, renew, consequence }: Props) {
  const [invitation, setInvitation] = useState(first);
  const [expired, setExpired] = useState<Invitation>();
  const { install, command, url, expiresIn } = invitation;
  const [way, setWay] = useState<"sh" | "powershell" | "installed">("sh");
  useEffect(() => {
    const timer = setTimeout(() => setExpired(invitation), expiresIn * 1000);
    return () => clearTimeout(timer);
  }, [invitation, expiresIn]);

  if (expired === invitation) {
    return (
      <Notice tone="warn" actions={<Button onClick={async () => setInvitation(await renew())}>New code</Button>}>
        The code has expired.
      </Notice>
    );
  }
  return (
    <>
      <Notice tone="warn">{consequence}</Notice>
      {install && (
        <Choices
          legend="That computer"
          value={way}
          onChange={setWay}
          choices={[
            { value: "sh", label: "Linux or macOS" },
            { value: "powershell", label: "Windows" },
            { value: "installed", label: "Has Towline" },
          ]}
        />
      )}
      <p>
        Run this there as yourself, not as root{install ? "" : ", with Towline installed"}. It works once, within{" "}
        {count(Math.ceil(expiresIn / 60), "minute")}.
      </p>
      <Copyable name="Command" text={install && way !== "installed" ? install[way] : command} />
      <LoopbackNote url={url} />
      <Status tone="busy">Waiting for it to connect…</Status>
    </>
  );
}
