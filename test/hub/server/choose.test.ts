import fc from "fast-check";
import { expect, test } from "vitest";
import { type Candidate, choose, roomOf } from "../../../hub/server/fleet/choose.ts";

const GB = 2 ** 30;
const machine = (name: string, more: Partial<Candidate> = {}): Candidate => ({
  machine: name,
  labels: [],
  freeMemory: 16 * GB,
  cpus: 8,
  load: 0,
  arriving: 0,
  ...more,
});

test.each([
  ["idle cores beat busy ones", { load: 7 }, { cpus: 4 }],
  ["cores are no use without memory", { cpus: 64, freeMemory: GB }, { cpus: 2 }],
  ["a large machine just over its cores beats a small one far over", { cpus: 2, load: 6 }, { cpus: 64, load: 70 }],
  ["work that was just placed counts", { arriving: 1 }, {}],
])("%s", (_name, worse, better) => {
  expect(choose([machine("a", worse), machine("b", better)], []).machine).toBe("b");
});

test("the choice fits, has the most room, accounts for every machine, and does not depend on their order", () => {
  const labels = fc.subarray(["gpu", "arm64", "big"]);
  const candidate = fc.record({
    machine: fc.string({ minLength: 1 }),
    unfit: fc.option(fc.constant("It is offline."), { nil: undefined, freq: 2 }),
    labels,
    freeMemory: fc.nat(64).map((size) => size * GB),
    cpus: fc.nat(16),
    load: fc.nat(20),
    arriving: fc.nat(3),
  });
  const property = fc.property(
    fc.uniqueArray(candidate, { selector: (each) => each.machine }),
    labels,
    (all, wanted) => {
      const choice = choose(all, wanted);
      const fitting = all.filter((each) => !each.unfit && wanted.every((label) => each.labels.includes(label)));
      const chosen = fitting.find((each) => each.machine === choice.machine);
      expect(chosen ? roomOf(chosen) : Number.NEGATIVE_INFINITY).toBe(Math.max(...fitting.map(roomOf)));
      expect(choice.passedOver.length).toBe(all.length - (chosen ? 1 : 0));
      expect(choose(all.toReversed(), wanted)).toEqual(choice);
    },
  );
  fc.assert(property, { seed: 8 });
});
