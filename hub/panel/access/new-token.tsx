import { useState } from "preact/hooks";
import { api } from "../data/connection.ts";
import { Copyable } from "../ui/copyable.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Choices, Field, textOf } from "../ui/fields.tsx";
import { LoopbackNote } from "../ui/loopback-note.tsx";
import { Time } from "../ui/parts.tsx";

const HOUR_MS = 3_600_000;
const LIFETIMES = [
  { value: "1", label: "1 hour" },
  { value: "24", label: "1 day" },
  { value: "720", label: "30 days" },
  { value: "never", label: "Never" },
];

const RIGHTS = [
  { value: "viewer", label: "View only", detail: "Sees machines, sync and every terminal" },
  { value: "owner", label: "Full access", detail: "Can run anything that your machines allow" },
] as const;

/** Makes a named token and shows its link. With `session`, it is a view-only link to that session alone. */
export function NewToken({ session }: { session?: string }) {
  const [kind, setKind] = useState<"viewer" | "owner">("viewer");
  const [hours, setHours] = useState(session ? "1" : "720");
  async function run(fields: FormData): Promise<void> {
    const expiresInMs = hours === "never" ? undefined : Number(hours) * HOUR_MS;
    const name = textOf(fields, "name") ?? "";
    const { link, expires } = await api().token.create({ name, kind, session, expiresInMs });
    openDialog(<MadeLink name={name} link={link} expires={expires} />);
  }
  return (
    <Dialog title={session ? "Share this session" : "New token"} action={{ label: "Create link", run }}>
      {session && (
        <p class="muted">
          Whoever has the link sees this terminal and its scrollback. They cannot type, and see no other session.
        </p>
      )}
      <Field label="Who is it for?" hint="The name is shown to other viewers, and in the activity log.">
        {(control) => (
          <input
            {...control}
            name="name"
            required
            maxLength={100}
            autocomplete="off"
            placeholder={session ? "Sam" : "My phone"}
          />
        )}
      </Field>
      {!session && <Choices legend="Rights" choices={RIGHTS} value={kind} onChange={setKind} />}
      <Choices
        legend="Expires after"
        choices={session ? LIFETIMES.slice(0, -1) : LIFETIMES}
        value={hours}
        onChange={setHours}
      />
    </Dialog>
  );
}

function MadeLink({ name, link, expires }: { name: string; link: string; expires?: number }) {
  return (
    <Dialog title={`Link for ${name}`}>
      <Copyable name="Link" text={link} />
      <p class="muted">
        Copy it now: the hub keeps only its hash. It works until you revoke it under Access
        {expires && (
          <>
            , or it expires <Time at={expires} />
          </>
        )}
        .
      </p>
      <LoopbackNote url={link} />
    </Dialog>
  );
}
