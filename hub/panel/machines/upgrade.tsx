import type { Machine } from "../../../protocol/api/machines.ts";
import type { UpgradeOffer } from "../../../protocol/api/upgrade.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { upgrades } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, openDialog } from "../ui/dialog.tsx";
import { Notice, Time } from "../ui/parts.tsx";

const APPROVAL_LOOKS = {
  running: { tone: "busy", words: "Upgrading to" },
  done: { tone: "good", words: "Upgraded to" },
  failed: { tone: "bad", words: "Could not upgrade to" },
} as const;

export function useUpgradeOffer(name: string): UpgradeOffer | undefined {
  return useLive(upgrades).data?.find(({ machine }) => machine === name);
}

/** An upgrade that is on offer, under way or over. */
export function UpgradeNotice({ machine: { name, online } }: { machine: Machine }) {
  const { available, problem, approval } = useUpgradeOffer(name) ?? {};
  const canApprove = useIsOwner() && online && !problem;
  return (
    <>
      {approval && (
        <Notice tone={APPROVAL_LOOKS[approval.state].tone}>
          <strong>
            {APPROVAL_LOOKS[approval.state].words} {approval.version}.
          </strong>{" "}
          <span role="status">{approval.message}</span>
        </Notice>
      )}
      {available && approval?.state !== "running" && (
        <Notice
          tone="busy"
          actions={
            canApprove && (
              <Button onClick={() => openDialog(<Approve name={name} version={available} />)}>
                Upgrade to {available}
              </Button>
            )
          }
        >
          <strong>Towline {available} is available.</strong> {problem ?? "Nothing is installed until you approve it."}
        </Notice>
      )}
    </>
  );
}

/** The version is the one that was shown when the dialog opened, whatever is published meanwhile. */
function Approve({ name, version }: { name: string; version: string }) {
  return (
    <Dialog
      title={`Upgrade ${name} to ${version}?`}
      action={{ label: `Approve ${version}`, run: () => api().upgrade.approve({ name, version }) }}
    >
      <p>
        The machine checks the release's signature and tries it before it switches. Sessions and running commands carry
        on. If the new build does not come up, the machine goes back to this one.
      </p>
    </Dialog>
  );
}

export function UpgradeState({ name }: { name: string }) {
  const offer = useUpgradeOffer(name);
  const isOwner = useIsOwner();
  if (!offer) return null;
  return (
    <div class="row flush">
      <small class="row-text">
        {offer.problem && !offer.available ? (
          offer.problem
        ) : (
          <>
            {offer.available ? `${offer.available} is available` : "Up to date"}, checked <Time at={offer.checkedAt} />
          </>
        )}
      </small>
      {isOwner && <Button onClick={() => api().upgrade.check({ name })}>Check now</Button>}
    </div>
  );
}
