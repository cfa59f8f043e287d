import { useMemo } from "preact/hooks";
import type { Machine } from "../../../protocol/api/machines.ts";
import type { Sandbox, SandboxFlow } from "../../../protocol/sandbox-fleet.ts";
import { useIsOwner } from "../data/connection.ts";
import { LiveQuery, useLive } from "../data/live.ts";
import { Button } from "../ui/button.tsx";
import { confirmThen, openDialog } from "../ui/dialog.tsx";
import { count, formatBytes } from "../ui/format.ts";
import { Section } from "../ui/page.tsx";
import { Notice, Status, Tag } from "../ui/parts.tsx";
import { FlowNarration, startFlow, useFlowIsRunning } from "./flows.tsx";
import { Reshape } from "./reshape.tsx";

interface Step {
  op: SandboxFlow["op"];
  label: string;
  /** Offered only while the sandbox runs, or only while it does not. */
  running?: boolean;
  /** What is lost or interrupted. A step that has this is confirmed first. */
  consequence?: string;
}

const INTERRUPTS = "Whatever runs in it is interrupted. Its files stay.";
const STEPS: Step[] = [
  { op: "start", label: "Start", running: false },
  { op: "stop", label: "Stop", running: true, consequence: INTERRUPTS },
  { op: "restart", label: "Restart", running: true, consequence: INTERRUPTS },
  { op: "logs", label: "Logs" },
  { op: "prepare", label: "Download update" },
  { op: "update", label: "Update", consequence: `It moves to the latest image. ${INTERRUPTS}` },
  { op: "rollback", label: "Roll back", consequence: `It goes back to its previous image. ${INTERRUPTS}` },
  { op: "remove", label: "Remove", consequence: "The sandbox and everything in it are deleted for good." },
];

/** The sandbox containers on a machine that may manage them. */
export function Sandboxes({ machine }: { machine: Machine }) {
  const { name, online, vitals, grant } = machine;
  const allowed = online && (vitals?.scopes ?? grant?.scopes ?? []).includes("sandboxes");
  const query = useMemo(() => new LiveQuery(["sandbox"], (api) => api.sandbox.list({ machine: name })), [name]);
  const { data, error } = useLive(query, allowed);
  if (!allowed) return <FlowNarration machine={name} />;
  return (
    <Section
      title="Sandboxes"
      actions={
        <Button look="quiet" onClick={() => query.refresh()}>
          Refresh
        </Button>
      }
    >
      {error && <Notice tone="idle">{error}</Notice>}
      {!error && data?.length === 0 && <Notice tone="idle">No sandbox container is on this machine.</Notice>}
      {data && data.length > 0 && (
        <ul class="card rows">
          {data.map((sandbox) => (
            <SandboxRow key={sandbox.slug} machine={machine} sandbox={sandbox} />
          ))}
        </ul>
      )}
      <FlowNarration machine={name} />
    </Section>
  );
}

function SandboxRow({ machine, sandbox }: { machine: Machine; sandbox: Sandbox }) {
  const { slug, running, image, tunnelRunning, resources } = sandbox;
  const busy = useFlowIsRunning(machine.name);
  function take({ op, label, consequence }: Step): unknown {
    const run = (): Promise<void> => startFlow(machine.name, `${label} · ${slug}`, { op, slug });
    return consequence ? confirmThen(`${label} ${slug}?`, consequence, label, run) : run();
  }
  const share = [
    resources?.memoryBytes && formatBytes(resources.memoryBytes),
    resources?.cpus && count(resources.cpus, "CPU"),
    resources?.gpu && "GPU",
  ];
  return (
    <li class="row">
      <div class="row-text">
        <strong class="clip">{slug}</strong>
        <small class="clip">{[image, ...share].filter(Boolean).join(" · ")}</small>
      </div>
      {resources?.privileged && <Tag tone="warn">Privileged</Tag>}
      {running && tunnelRunning === false && <Tag tone="warn">Tunnel down</Tag>}
      <Status tone={running ? "good" : "idle"}>{running ? "Running" : "Stopped"}</Status>
      {useIsOwner() && (
        <div class="actions full">
          {STEPS.filter((step) => (step.running ?? running) === running).map((step) => (
            <Button key={step.op} disabled={busy} onClick={() => take(step)}>
              {step.label}
            </Button>
          ))}
          <Button disabled={busy} onClick={() => openDialog(<Reshape machine={machine} sandbox={sandbox} />)}>
            Resources
          </Button>
        </div>
      )}
    </li>
  );
}
