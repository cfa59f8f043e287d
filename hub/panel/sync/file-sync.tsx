import type { HubPairing } from "../../../protocol/api/sync.ts";
import type { Conflict, Hold, Progress } from "../../../protocol/sync-files.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { Button } from "../ui/button.tsx";
import { confirmThen } from "../ui/dialog.tsx";
import { count, formatBytes } from "../ui/format.ts";
import { Gauge, Notice } from "../ui/parts.tsx";
import { toast } from "../ui/toast.tsx";
import { CommandButton } from "./commands.tsx";
import { conflictCount } from "./pairing-state.ts";

const SHOWN = 20;

const HOLD_REASONS: Record<Hold["reason"], string> = {
  "mass-deletion": "Most files were deleted",
  emptied: "The folder is empty",
  replaced: "The folder was replaced by another",
};

const CHANGES: Record<string, string> = { modified: "edited", untracked: "holds only ignored files" };

/** What a pairing's files are doing, and what waits for a decision. */
export function FileSync({ pairing }: { pairing: HubPairing }) {
  const { files, repositories = [] } = pairing.report ?? {};
  return (
    <>
      {pairing.online && files?.progress && <Transfer progress={files.progress} />}
      {pairing.online && files?.detail && <Notice tone="warn">{files.detail}</Notice>}
      {files?.holds.map((hold) => (
        <HeldDeletions key={hold.side} pairing={pairing} hold={hold} />
      ))}
      <Conflicts pairing={pairing} />
      {files?.problems.slice(0, SHOWN).map(({ side, path, message }) => (
        <Notice key={`${side}/${path}`} tone="warn">
          {path && <code>{path}</code>} {side === "local" ? `On ${pairing.machine}` : "In the workspace"}: {message}
        </Notice>
      ))}
      {repositories.map(
        ({ path, branch, refusal }) =>
          refusal && (
            <Notice key={path} tone="idle">
              The clone {path && <code>{path}</code>} is not following <code>{branch}</code>: {refusal}
            </Notice>
          ),
      )}
    </>
  );
}

export function Transfer({
  progress: { files, totalFiles, bytes, totalBytes, bytesPerSecond, secondsLeft },
}: {
  progress: Progress;
}) {
  return (
    <Gauge
      tone="busy"
      label={`${files.toLocaleString("en")} of ${count(totalFiles, "file")}`}
      share={totalBytes ? bytes / totalBytes : files / totalFiles}
    >
      {formatBytes(bytes)} of {formatBytes(totalBytes)} · {formatBytes(bytesPerSecond)}/s
      {secondsLeft !== undefined &&
        ` · ${secondsLeft < 90 ? `${Math.ceil(secondsLeft)} s` : `${Math.round(secondsLeft / 60)} min`} left`}
    </Gauge>
  );
}

function HeldDeletions({
  pairing,
  hold: { side, reason, files, totalFiles, examples, byMachine },
}: {
  pairing: HubPairing;
  hold: Hold;
}) {
  const places = { local: `on ${pairing.machine}`, remote: "in the workspace" };
  const isOwner = useIsOwner();
  const confirmedHere = side === "remote" && !byMachine;
  const confirm = (): void =>
    confirmThen(
      `Delete ${count(files, "file")} in the workspace?`,
      `They are already gone ${places.local}. They move to the workspace's trash, from which they can be restored.`,
      "Delete them",
      async () => toast(`Moved ${count((await api().workspace.confirm()).files, "file")} to the workspace's trash.`),
    );
  const actions = (
    <>
      <CommandButton pairing={pairing} command={{ verb: "refill" }}>
        Bring them back
      </CommandButton>
      {confirmedHere && isOwner && (
        <Button disabled={!pairing.controllable} onClick={confirm}>
          Confirm deletion
        </Button>
      )}
    </>
  );
  return (
    <Notice tone="warn" actions={actions}>
      <strong>
        {files.toLocaleString("en")} of {count(totalFiles, "file")} would be deleted {places[side]}.
      </strong>{" "}
      {HOLD_REASONS[reason]} {side === "local" ? places.remote : places.local}, so this waits for you.{" "}
      {!confirmedHere && (
        <>
          Only that computer can agree to it, with <code>towline sync confirm</code>.
        </>
      )}
      <small class="clip">{examples.join(", ")}</small>
    </Notice>
  );
}

function Conflicts({ pairing }: { pairing: HubPairing }) {
  const { report, machine } = pairing;
  const total = conflictCount(pairing);
  if (total === 0) return null;
  const known: (Pick<Conflict, "path"> & { local?: string; remote?: string; nature?: string })[] =
    report?.files?.conflicts ??
    report?.conflictedPaths?.map(({ sandbox, ...rest }) => ({ ...rest, remote: sandbox })) ??
    [];
  const shown = known.slice(0, SHOWN);
  const inWords = (change = "changed"): string => CHANGES[change] ?? change;
  return (
    <div>
      <h3 class="eyebrow">Conflicts</h3>
      <ul class="rows inset">
        {shown.map(({ path, local, remote, nature }) => (
          <li class="row" key={path}>
            <div class="row-text">
              <span class="path">{path}</span>
              <small>
                {nature === "derived-leftover"
                  ? "Only build output keeps this deleted folder."
                  : `${machine}: ${inWords(local)} · workspace: ${inWords(remote)}`}
              </small>
            </div>
            <div class="actions">
              {nature === "derived-leftover" ? (
                <CommandButton pairing={pairing} command={{ verb: "clean" }}>
                  Clear build output
                </CommandButton>
              ) : (
                <>
                  <CommandButton pairing={pairing} command={{ verb: "resolve", path, keep: "local" }}>
                    Keep machine's
                  </CommandButton>
                  <CommandButton pairing={pairing} command={{ verb: "resolve", path, keep: "remote" }}>
                    Keep workspace's
                  </CommandButton>
                </>
              )}
            </div>
          </li>
        ))}
      </ul>
      {total > shown.length && (
        <small>
          And {total - shown.length} more, which <code>towline status --json</code> lists on that computer.
        </small>
      )}
    </div>
  );
}
