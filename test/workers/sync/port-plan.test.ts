import fc from "fast-check";
import { expect, test } from "vitest";
import { planPorts } from "../../../workers/sync/ports/plan.ts";

const port = fc.integer({ min: 1, max: 6 });
const offers = fc
  .array(
    fc.record({
      ports: fc.array(fc.record({ port, host: fc.constantFrom("127.0.0.1", "::1", "127.0.0.2") })),
      sharesLoopback: fc.boolean(),
      off: fc.boolean(),
      ignored: fc.array(port, { maxLength: 2 }),
    }),
    { maxLength: 4 },
  )
  .map((list) => list.map((offer, index) => ({ ...offer, sandboxId: `hub${index}` })));

test("a port has one mirror at most, never against a switch or on a hub's port, and its holder keeps it", () => {
  fc.assert(
    fc.property(offers, port, (all, hubPort) => {
      const hubPorts = new Set([hubPort]);
      const mirrors = planPorts(all, { held: new Map(), hubPorts }).filter(({ state }) => state === "mirrored");
      const held = new Map(mirrors.map((row) => [row.port, row.sandboxId]));
      expect(held.size).toBe(mirrors.length);
      for (const row of mirrors) {
        const { off, ignored, sharesLoopback } = all.find(({ sandboxId }) => sandboxId === row.sandboxId);
        expect(off || ignored.includes(row.port) || row.port === hubPort).toBe(false);
        expect(sharesLoopback && row.host !== "127.0.0.2").toBe(false);
      }
      const reordered = planPorts(all.toReversed(), { held, hubPorts });
      for (const row of reordered.filter(({ state }) => state === "mirrored" || state === "held-by-sandbox"))
        expect(row.heldBy ?? row.sandboxId).toBe(held.get(row.port));
      const listed = all.filter(({ off }) => !off).map(({ ports }) => new Set(ports.map((entry) => entry.port)).size);
      expect(reordered.length).toBe(listed.reduce((sum, count) => sum + count, 0));
    }),
    { seed: 7, numRuns: 300 },
  );
});
