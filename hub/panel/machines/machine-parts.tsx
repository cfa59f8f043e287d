import type { Machine } from "../../../protocol/api/machines.ts";
import type { Vitals } from "../../../protocol/host-contract.ts";
import { SCOPE_MEANINGS, SCOPES } from "../../../protocol/scopes.ts";
import { useLive } from "../data/live.ts";
import { sessionHosts } from "../data/queries.ts";
import { count, formatBytes } from "../ui/format.ts";
import { Gauge, Status, Tag, Time } from "../ui/parts.tsx";

export function isServing(worker: { state: string }): boolean {
  return worker.state === "running";
}

/** A worker is stopped only when it has nothing to serve. */
export function wantedWorkers({ vitals }: Machine): [string, Vitals["workers"][string]][] {
  return Object.entries(vitals?.workers ?? {}).filter(([, { state }]) => state !== "stopped");
}

export function MachineStatus({ machine }: { machine: Machine }) {
  const { online, lastSeen } = machine;
  if (!online)
    return (
      <Status tone="idle">
        <span>
          Offline
          {lastSeen && (
            <>
              , seen <Time at={lastSeen} />
            </>
          )}
        </span>
      </Status>
    );
  const down = wantedWorkers(machine).filter(([, health]) => !isServing(health));
  if (down.length > 0) return <Status tone="warn">Online, {count(down.length, "worker")} down</Status>;
  return <Status tone="good">Online</Status>;
}

export function platformOf({ facts }: Machine): string {
  return facts ? `${facts.os} · ${facts.arch}` : "Has not connected yet";
}

export function Gauges({ vitals: { memory, load, cpus, disk } }: { vitals: Vitals }) {
  return (
    <div class="gauges">
      <Gauge label="Memory" share={1 - memory.free / memory.total}>
        <strong>{formatBytes(memory.free)}</strong> free
      </Gauge>
      <Gauge label="Load" share={load / cpus}>
        <strong>{load.toFixed(1)}</strong> of {count(cpus, "core")}
      </Gauge>
      {disk && (
        <Gauge label="Disk" share={1 - disk.free / disk.total}>
          <strong>{formatBytes(disk.free)}</strong> free
        </Gauge>
      )}
    </div>
  );
}

/** The scopes that apply. Only a Towline agent reports them; for any other, the hub's grant is all there is. */
export function Scopes({ machine: { vitals, grant, online } }: { machine: Machine }) {
  const allowed: string[] | undefined = vitals?.scopes ?? grant?.scopes;
  if (!allowed?.length) return <span class="muted">{online || allowed ? "Nothing" : "Known once it is online"}</span>;
  return (
    <span class="tags">
      {SCOPES.filter((scope) => allowed.includes(scope)).map((scope) => (
        <Tag key={scope} title={`May ${SCOPE_MEANINGS[scope]}`}>
          {scope}
        </Tag>
      ))}
    </span>
  );
}

export function useSessionHost(name: string) {
  return useLive(sessionHosts).data?.find(({ machine }) => machine === name);
}
