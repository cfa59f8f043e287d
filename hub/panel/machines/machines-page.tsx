import { useState } from "preact/hooks";
import type { Machine } from "../../../protocol/api/machines.ts";
import { useLive } from "../data/live.ts";
import { machines, sessions } from "../data/queries.ts";
import { href } from "../data/route.ts";
import { isRunning } from "../sessions/session-state.ts";
import { VERBATIM } from "../ui/fields.tsx";
import { count } from "../ui/format.ts";
import { Answer, Page } from "../ui/page.tsx";
import { Empty, Fact, Tag } from "../ui/parts.tsx";
import { AddMachineButton } from "./add-machine.tsx";
import { Gauges, MachineStatus, platformOf, Scopes, useSessionHost } from "./machine-parts.tsx";
import { useUpgradeOffer } from "./upgrade.tsx";

const FILTER_FROM = 10;
const SHOWN_MACHINES = 60;

export function MachinesPage() {
  const answer = useLive(machines);
  const all = answer.data ?? [];
  const [filter, setFilter] = useState("");
  const found = all
    .filter(({ name }) => name.toLowerCase().includes(filter))
    .sort((a, b) => Number(b.online) - Number(a.online));
  const online = all.filter((machine) => machine.online).length;
  return (
    <Page
      title="Machines"
      summary={all.length > 0 ? `${online} of ${all.length} online` : "The computers that are linked to this hub."}
      actions={all.length > 0 && <AddMachineButton />}
    >
      {(all.length >= FILTER_FROM || filter) && (
        <input
          {...VERBATIM}
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name"
          onInput={(event) => setFilter(event.currentTarget.value.trim().toLowerCase())}
        />
      )}
      <Answer to={answer}>
        {() =>
          all.length === 0 ? (
            <Empty icon="machine" title="No machines yet" actions={<AddMachineButton />}>
              Link a laptop or a build box with one command. It dials out, opens no port, and you decide on the machine
              itself what it may do.
            </Empty>
          ) : (
            <ul class="grid">
              {found.slice(0, SHOWN_MACHINES).map((machine) => (
                <MachineCard key={machine.name} machine={machine} />
              ))}
            </ul>
          )
        }
      </Answer>
      {found.length > SHOWN_MACHINES && (
        <p class="muted">Filter by name to see the other {found.length - SHOWN_MACHINES}.</p>
      )}
    </Page>
  );
}

function MachineCard({ machine }: { machine: Machine }) {
  const { name, online, vitals, version } = machine;
  const running = useLive(sessions).data?.filter((session) => session.machine === name && isRunning(session)).length;
  const kinds = useSessionHost(name)?.kinds.filter(({ available }) => available) ?? [];
  const offer = useUpgradeOffer(name);
  return (
    <li class="card machine-card stack">
      <div>
        <div class="spread">
          <h2 class="clip">
            <a class="row-link" href={href("machines", name)}>
              {name}
            </a>
          </h2>
          <MachineStatus machine={machine} />
        </div>
        <small class="clip">{platformOf(machine)}</small>
      </div>
      {online && vitals && <Gauges vitals={vitals} />}
      <dl class="facts">
        {online && (
          <Fact name="Sessions">
            {running ? `${count(running, "session")} running` : <span class="muted">None</span>}
          </Fact>
        )}
        {online && (
          <Fact name="Agents">{kinds.map(({ title }) => title).join(", ") || <span class="muted">None</span>}</Fact>
        )}
        <Fact name="Allows">
          <Scopes machine={machine} />
        </Fact>
        {version && (
          <Fact name="Version">
            {version.split("+")[0]} {offer?.available && <Tag tone="busy">{offer.available} available</Tag>}
          </Fact>
        )}
      </dl>
    </li>
  );
}
