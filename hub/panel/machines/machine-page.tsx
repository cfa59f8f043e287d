import type { Machine } from "../../../protocol/api/machines.ts";
import { api, useIsOwner } from "../data/connection.ts";
import { useLive } from "../data/live.ts";
import { machines, sessions } from "../data/queries.ts";
import { go, href } from "../data/route.ts";
import { FleetFacts } from "../fleet/machine-facts.tsx";
import { AgentSoftware } from "../fleet/software.tsx";
import { Sandboxes } from "../sandboxes/sandboxes.tsx";
import { SessionList } from "../sessions/session-list.tsx";
import { MissingKinds, StartSessionButton } from "../sessions/start-session.tsx";
import { Button } from "../ui/button.tsx";
import { confirmThen, openDialog } from "../ui/dialog.tsx";
import { count, shortPath } from "../ui/format.ts";
import { Answer, Page, Section } from "../ui/page.tsx";
import { Empty, Fact, Notice, Status, Tag } from "../ui/parts.tsx";
import {
  Gauges,
  isServing,
  MachineStatus,
  platformOf,
  Scopes,
  useSessionHost,
  wantedWorkers,
} from "./machine-parts.tsx";
import { McpSetup } from "./mcp-setup.tsx";
import { UpgradeNotice, UpgradeState } from "./upgrade.tsx";

const BACK = { href: href("machines"), label: "Machines" };

export function MachinePage({ id: name }: { id: string }) {
  const answer = useLive(machines);
  const machine = answer.data?.find((each) => each.name === name);
  const running =
    useLive(sessions).data?.filter((session) => session.machine === name && session.state !== "ended") ?? [];
  if (!machine) {
    return (
      <Page title="Machine" back={BACK}>
        <Answer to={answer}>
          {() => (
            <Empty icon="machine" title="No machine has that name">
              It may have been revoked.
            </Empty>
          )}
        </Answer>
      </Page>
    );
  }
  return (
    <Page
      title={name}
      back={BACK}
      summary={<MachineStatus machine={machine} />}
      actions={<MachineActions machine={machine} />}
    >
      {!machine.online && (
        <Notice tone="idle">
          It reconnects by itself when it can. To see why it has not, run <code>towline doctor</code> on that computer.
        </Notice>
      )}
      <UpgradeNotice machine={machine} />
      {machine.online && machine.vitals && (
        <div class="card">
          <Gauges vitals={machine.vitals} />
        </div>
      )}
      <div class="card">
        <MachineFacts machine={machine} />
      </div>
      {running.length > 0 && (
        <Section title="Sessions">
          <SessionList sessions={running} />
        </Section>
      )}
      <AgentSoftware machine={name} />
      <Sandboxes machine={machine} />
    </Page>
  );
}

function MachineActions({ machine: { name, online } }: { machine: Machine }) {
  if (!useIsOwner()) return null;
  const revoke = (): void =>
    confirmThen(
      `Revoke ${name}?`,
      "Its connection closes at once, and its MCP clients lose it. Its files stay as they are. Linking it again takes a new code.",
      "Revoke machine",
      async () => {
        await api().machine.revoke({ name });
        go("machines");
      },
    );
  return (
    <>
      <Button onClick={revoke}>Revoke</Button>
      <Button icon="plug" onClick={() => openDialog(<McpSetup name={name} />)}>
        Connect an agent
      </Button>
      {online && <StartSessionButton machine={name} />}
    </>
  );
}

function MachineFacts({ machine }: { machine: Machine }) {
  const { name, facts, vitals, version, online } = machine;
  const host = useSessionHost(name);
  const roots = vitals?.roots ?? facts?.roots ?? [];
  return (
    <dl class="facts roomy">
      <Fact name="System">
        {facts?.hostname && `${facts.hostname} · `}
        {platformOf(machine)}
      </Fact>
      <Fact name="Allows">
        <Scopes machine={machine} />
        <small>
          {vitals || !online ? (
            <>
              Only that computer can widen this, with <code>towline device allow</code>.
            </>
          ) : (
            <>
              Change this with <code>towline hub grant {name}</code>.
            </>
          )}
        </small>
      </Fact>
      <Fact name="Folders">
        {roots.length > 0 ? (
          roots.map((root) => <p key={root}>{shortPath(root, facts?.home)}</p>)
        ) : (
          <span class="muted">None</span>
        )}
      </Fact>
      {online && host && (
        <Fact name="Agents">
          <span class="tags">
            {host.kinds.map(
              ({ name, title, version, available }) =>
                available && (
                  <Tag key={name}>
                    {title} {version}
                  </Tag>
                ),
            )}
          </span>
          {host.problem && <p class="muted">{host.problem}</p>}
          <MissingKinds host={host} />
        </Fact>
      )}
      <FleetFacts machine={machine} />
      {online && vitals && (
        <Fact name="Workers">
          <span class="tags wide">
            {wantedWorkers(machine).map(([worker, health]) => (
              <Status key={worker} tone={isServing(health) ? "good" : "warn"}>
                {worker} {health.state}
                {health.restarts > 0 && `, ${count(health.restarts, "restart")}`}
              </Status>
            ))}
          </span>
        </Fact>
      )}
      <Fact name="Build">
        {vitals?.build ?? version ?? "Unknown"}
        {online && <UpgradeState name={name} />}
      </Fact>
    </dl>
  );
}
