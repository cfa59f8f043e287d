import fc from "fast-check";
import { expect, test } from "vitest";
import {
  FOLDER,
  fileEntry,
  IGNORED,
  isLeaf,
  linkEntry,
  PENDING,
  problemEntry,
  sameContent,
} from "../../replica/entry.ts";
import { reconcile, SIDES, type Situation } from "../../replica/reconcile.ts";
import { isAtOrUnder, parentOf } from "../../replica/relative-path.ts";
import { batchPuts } from "../../replica/sync/batches.ts";
import { Tree } from "../../replica/tree.ts";

const file = (letter: string, executable = false, size = 1) => fileEntry(letter.repeat(43), size, executable);
const paths = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
const SYNCED = [FOLDER, FOLDER, FOLDER, file("A"), file("A", true), file("B"), linkEntry("x"), undefined];
const changes = (entries: (string | undefined)[]) =>
  fc.array(fc.tuple(paths, fc.constantFrom(...entries)), { maxLength: 20 });

function changed(tree: Tree, list: [string, string | undefined][]): Tree {
  const copy = tree.clone();
  for (const [path, entry] of list) copy.set(path, entry);
  return copy;
}

const situations = (more: string[]) =>
  fc
    .tuple(changes(SYNCED), changes([...SYNCED, ...more]), changes([...SYNCED, ...more]))
    .map(([first, here, there]): Situation => {
      const base = changed(new Tree(), first);
      return { base, local: changed(base, here), remote: changed(base, there), busy: new Set(), clearResidue: false };
    });

/** Plans and applies until nothing is left to do. */
function converge(situation: Situation) {
  for (let round = 0; round < 4; round++) {
    const plan = reconcile([""], situation);
    for (const [path, entry] of plan.agreed) situation.base.set(path, entry);
    const operations = SIDES.flatMap((side) =>
      [...plan.puts[side], ...plan.removals[side]].map((operation) => ({ side, ...operation })),
    );
    if (operations.length === 0) return plan;
    for (const { side, path, old, entry } of operations) {
      expect([situation[side].get(path), situation[side].children(path).size]).toEqual([old, 0]);
      expect(situation[side].set(path, entry)).toBe(true);
      situation.base.set(path, entry);
    }
  }
  throw new Error("The plans never end.");
}

test("the sides end equal but for their conflicts, and no change of either is lost", () => {
  const property = fc.property(situations([]), (situation) => {
    const made = SIDES.flatMap((side) =>
      [...situation[side].walk()]
        .filter(([path, entry]) => isLeaf(entry) && entry !== situation.base.get(path))
        .map(([path, entry]) => ({ side, path, entry })),
    );
    const { conflicts } = converge(situation);
    const outside = (tree: Tree) =>
      Object.fromEntries([...tree.walk()].filter(([at]) => !conflicts.some(({ path }) => isAtOrUnder(path, at))));
    expect(outside(situation.local)).toEqual(outside(situation.remote));
    const lost = made.filter(
      ({ side, path, entry }) => situation[side].get(path) !== entry && !sameContent(situation[side].get(path), entry),
    );
    expect(lost).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test("what is ignored is never touched, and what could not be read changes nothing on the other side", () => {
  const property = fc.property(situations([IGNORED, PENDING, problemEntry("denied")]), (situation) => {
    const odd = SIDES.flatMap((side) =>
      [...situation[side].walk()]
        .filter(([, entry]) => !SYNCED.includes(entry))
        .map(([path, entry]) => ({ side, path, entry })),
    );
    const guarded = () =>
      odd.map(({ side, path, entry }) =>
        entry === IGNORED
          ? situation[side].get(path)
          : SIDES.map((each) => [situation[each].get(path), ...situation[each].walk(path)]),
      );
    const before = guarded();
    converge(situation);
    expect(guarded()).toEqual(before);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test("a disk without modes changes no executable bit", () => {
  const base = changed(new Tree(), [["script", file("A", true)]]);
  const local = changed(base, [["script", file("B")]]);
  const plan = reconcile([""], {
    base,
    local,
    remote: base,
    busy: new Set(),
    clearResidue: false,
    modeless: { local: true },
  });
  expect(plan.puts).toEqual({ local: [], remote: [{ path: "script", old: file("A", true), entry: file("B", true) }] });
});

test("no batch needs a folder that another batch makes", () => {
  const entries = [FOLDER, FOLDER, file("A"), file("A", false, 1_000_000), file("A", false, 9_000_000)];
  const property = fc.property(
    fc.array(fc.tuple(paths, fc.constantFrom(...entries)), { minLength: 40, maxLength: 60 }),
    (list) => {
      const remote = changed(new Tree(), list);
      const puts = reconcile([""], {
        base: new Tree(),
        local: new Tree(),
        remote,
        busy: new Set(),
        clearResidue: false,
      }).puts.local;
      const { folders, batches, large } = batchPuts(puts);
      expect([folders, ...batches, large].flat()).toHaveLength(puts.length);
      for (const batch of [folders, ...batches, large]) {
        const made = new Set(["", ...[...folders, ...batch].map(({ path }) => path)]);
        expect(batch.filter(({ path }) => !made.has(parentOf(path)))).toEqual([]);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a write that is still unanswered is no edit, and does not bring its deleted folder back", () => {
  const base = changed(new Tree(), [["lib", FOLDER]]);
  const remote = changed(base, [["lib/new", file("A")]]);
  const plan = reconcile([""], { base, local: new Tree(), remote, busy: new Set(["lib/new"]), clearResidue: false });
  const nothing = { local: [], remote: [] };
  expect(plan).toMatchObject({ puts: nothing, removals: nothing, postponed: ["lib/new"] });
});
