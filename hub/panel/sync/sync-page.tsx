import type { HubPairing } from "../../../protocol/api/sync.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { machines, pairings } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { confirmThen } from "../ui/dialog.tsx";
import { count, shortPath } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty, Status, Time } from "../ui/parts.tsx";
import { AddPairingButton } from "./add-pairing.tsx";
import { CommandButton, PairingSwitch, runCommand } from "./commands.tsx";
import { FileSync } from "./file-sync.tsx";
import { pairingLook, SWITCHES } from "./pairing-state.ts";
import { Ports } from "./ports.tsx";

export function SyncPage() {
  const answer = useLive(pairings);
  return (
    <Page
      title="Sync"
      summary="The workspace's files and ports, on your own computers."
      actions={answer.data?.length ? <AddPairingButton /> : null}
    >
      <Answer to={answer}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="sync" title="Nothing is paired yet" actions={<AddPairingButton />}>
              Pair a computer, and an agent's edits appear in a local folder as it makes them. Its dev servers open on
              your localhost.
            </Empty>
          ) : (
            [...new Set(all.map(({ machine }) => machine))].map((name) => (
              <MachinePairings key={name} name={name} own={all.filter(({ machine }) => machine === name)} />
            ))
          )
        }
      </Answer>
    </Page>
  );
}

function MachinePairings({ name, own }: { name: string; own: HubPairing[] }) {
  const shared = SWITCHES.filter((kind) => own.filter(kind.appliesTo).length > 1);
  return (
    <Section title={name} actions={shared.map((kind) => <PairingSwitch key={kind.name} kind={kind} pairings={own} />)}>
      {own.map((pairing) => (
        <PairingCard key={pairing.id} pairing={pairing} />
      ))}
    </Section>
  );
}

function PairingCard({ pairing }: { pairing: HubPairing }) {
  const { mode, machine, report, online, lastSeen } = pairing;
  const home = useLive(machines).data?.find(({ name }) => name === machine)?.facts?.home;
  const { tone, label } = pairingLook(pairing);
  const files = report?.files;
  const title = mode === "sync" ? shortPath(report?.localDir ?? "Files and ports", home) : "Ports only";
  const clone = report?.repositories?.find(({ path }) => path === "");
  return (
    <article class="card stack" aria-label={title}>
      <header class="row flush">
        <span class="tile">
          <Icon name={mode === "sync" ? "folder" : "plug"} />
        </span>
        <div class="row-text">
          <strong>{title}</strong>
          <small>
            {files ? (
              count(files.files, "file")
            ) : (
              <>
                Paired <Time at={pairing.created} />
              </>
            )}
            {clone && ` · ${clone.branch} at ${clone.commit.slice(0, 7)}`}
            {online && files?.lastSyncedAt && (
              <>
                {" "}
                · synced <Time at={files.lastSyncedAt} />
              </>
            )}
            {!online && lastSeen && (
              <>
                {" "}
                · seen <Time at={lastSeen} />
              </>
            )}
          </small>
        </div>
        <Status tone={tone}>{label}</Status>
      </header>
      <FileSync pairing={pairing} />
      <Ports pairing={pairing} />
      <footer class="spread card-foot">
        <div class="tags wide">
          {SWITCHES.map((kind) => (
            <PairingSwitch key={kind.name} kind={kind} pairings={[pairing]} />
          ))}
        </div>
        <div class="actions">
          {mode === "sync" && (
            <CommandButton pairing={pairing} command={{ verb: "flush" }}>
              Sync now
            </CommandButton>
          )}
          <Unpair pairing={pairing} />
        </div>
      </footer>
    </article>
  );
}

function Unpair({ pairing }: { pairing: HubPairing }) {
  if (!useIsOwner()) return null;
  const unpair = (): void =>
    confirmThen(
      `Unpair ${pairing.machine}?`,
      "This pairing stops syncing and mirroring. Both sides keep their files. Pairing again takes a new code.",
      "Unpair",
      () => (pairing.controllable ? runCommand(pairing, { verb: "unpair" }) : api().sync.revoke({ id: pairing.id })),
    );
  return <Button onClick={unpair}>Unpair</Button>;
}
