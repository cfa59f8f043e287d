import type { Machine } from "../../../protocol/api/machines.ts";
import { describeCaps, namesOf } from "../../../protocol/caps.ts";
import { allLabels } from "../../../protocol/labels.ts";
import { useSessionHost } from "../machines/machine-parts.tsx";
import { Fact, Tag } from "../ui/parts.tsx";

export function FleetFacts({ machine: { name, vitals } }: { machine: Machine }) {
  const fleet = useSessionHost(name)?.fleet;
  const capping = fleet?.capping;
  return (
    <>
      {vitals?.labels && (
        <Fact name="Labels">
          <span class="tags">
            {allLabels(vitals.labels).map((label) => (
              <Tag key={label}>{label}</Tag>
            ))}
          </span>
          <small>
            Add more on that computer, with <code>towline labels add</code>.
          </small>
        </Fact>
      )}
      {fleet && capping && (
        <Fact name="Limits">
          <p>
            {capping.backend
              ? `Caps on ${capping.enforces.join(", ")} are enforced by ${capping.backend}.`
              : "No cap can be enforced."}
            {namesOf(capping.most).length > 0 && ` Each session has at most ${describeCaps(capping.most)}.`}
            {fleet.confinedKinds.length > 0 && ` Confined: ${fleet.confinedKinds.join(", ")}.`}
          </p>
          {capping.problem && <small>{capping.problem}</small>}
        </Fact>
      )}
    </>
  );
}
