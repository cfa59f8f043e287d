import type { HubPairing } from "../../../protocol/api/sync.ts";
import type { PortReport } from "../../../protocol/sync-report.ts";
import { Icon } from "../ui/icon.tsx";
import { CommandButton } from "./commands.tsx";

export function Ports({ pairing }: { pairing: HubPairing }) {
  const { ports, report, online } = pairing;
  if (!online || report?.mirroring === "off") return null;
  return (
    <div>
      <h3 class="eyebrow">Ports</h3>
      {ports.length === 0 ? (
        <small>A server that starts in the workspace appears here, and on that computer's localhost.</small>
      ) : (
        <ul class="rows inset">
          {ports.map((port) => (
            <PortRow key={port.port} pairing={pairing} report={port} />
          ))}
        </ul>
      )}
    </div>
  );
}

function PortRow({ pairing, report: { port, state, heldBy, command } }: { pairing: HubPairing; report: PortReport }) {
  const { machine } = pairing;
  const ignoredThere = pairing.report?.switches?.ignoredPorts[port] === "machine";
  const notes: Record<PortReport["state"], string> = {
    mirrored: `Mirrored on ${machine}`,
    local: `Already local on ${machine}`,
    busy: `In use on ${machine}${heldBy ? ` by ${heldBy}` : ""}`,
    "held-by-sandbox": `Mirrored from ${heldBy ?? "another hub"} instead`,
    ignored: ignoredThere ? `Ignored on the machine: towline sync mirror unignore --port ${port}` : "Ignored",
  };
  const ignored = state === "ignored";
  return (
    <li class="row">
      <div class="row-text">
        {state === "mirrored" || state === "local" ? (
          <a class="path inline" href={`http://localhost:${port}/`} target="_blank" rel="noopener noreferrer">
            localhost:{port}
            <Icon name="external" />
          </a>
        ) : (
          <span class="path">{port}</span>
        )}
        <small class="clip">
          {notes[state]}
          {command && ` · ${command}`}
        </small>
      </div>
      {!ignoredThere && state !== "local" && (
        <CommandButton
          pairing={pairing}
          command={{ verb: ignored ? "unignore" : "ignore", port }}
          label={`${ignored ? "Mirror" : "Ignore"} port ${port}`}
        >
          {ignored ? "Mirror" : "Ignore"}
        </CommandButton>
      )}
    </li>
  );
}
