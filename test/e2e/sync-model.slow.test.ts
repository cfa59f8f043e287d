// TOWLINE_MODEL_SECONDS sets how long this runs, and TOWLINE_MODEL_SEED what it does.
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { FileSyncStatus, Side } from "../../protocol/sync-files.ts";
import { SIDES } from "../../replica/reconcile.ts";
import { isAtOrUnder } from "../../replica/relative-path.ts";
import { Trash } from "../../replica/trash.ts";
import { signal, sleep, testWorld, until } from "../harness/index.ts";
import { pair } from "../harness/pairing.ts";
import { edits, survey, tokenOf, tokensIn, User } from "../harness/sync-user.ts";

const SECONDS = Number(process.env.TOWLINE_MODEL_SECONDS) || 25;
const SEED = Number(process.env.TOWLINE_MODEL_SEED) || 1;

const side = fc.constantFrom(...SIDES);
const faults = fc.constantFrom("cut", "cut", "kill hub", "kill worker");
const steps = fc.record({
  side,
  action: fc.oneof({ weight: 12, arbitrary: edits }, faults),
  pauseMs: fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 15 }), fc.integer({ min: 15, max: 120 })),
});
const rounds = fc.record({
  /** When one side alone changes, the outcome is known exactly. */
  only: fc.option(side, { freq: 2, nil: undefined }),
  steps: fc.array(steps, { minLength: 15, maxLength: 50 }),
  delayMs: fc.constantFrom(0, 0, 5),
  keep: side,
  refill: fc.boolean(),
});
type Round = typeof rounds extends fc.Arbitrary<infer Value> ? Value : never;

test("random changes, cuts and kills lose nothing, tear nothing, and end in agreement", {
  timeout: (SECONDS + 400) * 1000,
}, async () => {
  const world = testWorld();
  const env = { TOWLINE_SYNC_QUIET_MS: "30" };
  const hub = await world.hub({ computer: world.computer({ env }) });
  const relay = await world.relay(hub.url);
  const laptop = world.computer({ env });
  const { dir, status } = await pair(hub, laptop, { url: relay.url });
  const roots = { local: dir, remote: hub.workspace };
  const [stateName] = readdirSync(laptop.state("sync"));
  const trashes = {
    local: new Trash(laptop.state("sync", stateName, "trash")),
    remote: new Trash(hub.computer.state("hub", "workspace", "trash")),
  };
  const counts = { rounds: 0, edits: 0, cut: 0, "kill hub": 0, "kill worker": 0, conflicts: 0, holds: 0 };
  let hubUp: Promise<unknown> = Promise.resolve();

  async function inflict(fault: "cut" | "kill hub" | "kill worker"): Promise<void> {
    counts[fault]++;
    if (fault === "cut") relay.cut();
    else if (fault === "kill hub") {
      await hubUp;
      hubUp = hub.stop("SIGKILL").then(() => hub.start());
    } else
      for (const { pid, command } of laptop.processes())
        if (command.includes("workers/sync/main")) signal(pid, "SIGKILL");
  }

  /** Flushes until nothing but conflicts is left, and gives them. */
  async function settle(refill: boolean): Promise<FileSyncStatus["conflicts"]> {
    await hubUp;
    const attempt = async () => {
      const { code, stderr } = await laptop.try("sync", "flush");
      if (code === 0) return [];
      const { holds, conflicts, problems }: FileSyncStatus = (await status()).files;
      counts.holds += holds.length;
      if (holds.length > 0 && refill) await laptop.run("sync", "refill");
      else if (holds[0]?.side === "local") await laptop.run("sync", "confirm");
      else if (holds.length > 0) await hub.api.workspace.confirm();
      else if (problems.length === 0 && stderr.includes("in conflict")) return conflicts;
      throw new Error(stderr);
    };
    return until(attempt, "the sides to settle", 180_000);
  }

  async function play({ only, steps, delayMs, keep, refill }: Round): Promise<void> {
    const started = Date.now();
    relay.delayMs = delayMs;
    const users = { local: new User(roots.local), remote: new User(roots.remote) };
    const model = new User(laptop.path("model"));
    rmSync(model.root, { recursive: true, force: true });
    cpSync(roots.local, model.root, { recursive: true, verbatimSymlinks: true });
    const seen = { local: new Set<string>(), remote: new Set<string>() };
    const look = () => {
      for (const side of SIDES) for (const token of tokensIn(survey(roots[side]))) seen[side].add(token);
    };
    look();
    const inherited = [...seen.local];
    for (const { side, action, pauseMs } of steps) {
      if (typeof action === "string") await inflict(action);
      else {
        const token = `t${++counts.edits}`;
        for (const user of only ? [users[only], model] : [users[side]]) user.apply(action, token);
      }
      if (pauseMs > 0) await sleep(pauseMs);
      if (pauseMs % 2 === 1) look();
    }

    const conflicts = await settle(refill && !only);
    const found = { local: survey(roots.local), remote: survey(roots.remote) };
    if (only)
      expect({ conflicts, ...found }).toEqual({ conflicts: [], local: survey(model.root), remote: survey(model.root) });
    const differing = Object.keys({ ...found.local, ...found.remote }).filter(
      (file) => found.local[file] !== found.remote[file],
    );
    expect(
      differing.filter((file) => !conflicts.some(({ path }) => isAtOrUnder(path, file))),
      "differences that no conflict names",
    ).toEqual([]);
    const live = new Set(SIDES.flatMap((side) => tokensIn(found[side])));
    const wanted = [...inherited, ...users.local.saved, ...users.remote.saved];
    const undestroyed = wanted.filter((token) => SIDES.every((side) => !users[side].destroyed.has(token)));
    expect(
      undestroyed.filter((token) => !live.has(token)),
      "work that no user replaced, and that is in neither folder",
    ).toEqual([]);

    look();
    counts.conflicts += conflicts.length;
    for (const { path } of conflicts) await laptop.run("sync", "resolve", path, "--keep", keep);
    if (conflicts.length > 0) expect(await settle(false)).toEqual([]);
    expect(survey(roots.local)).toEqual(survey(roots.remote));
    for (const side of SIDES) {
      const { saved, edited, destroyed } = users[side];
      const kept = new Set([...tokensIn(survey(roots[side])), ...trashedSince(side, started), ...destroyed]);
      expect(
        [...seen[side], ...saved, ...edited].filter((token) => !kept.has(token)),
        `what sync removed from the ${side} side and did not trash`,
      ).toEqual([]);
    }
    counts.rounds++;
    // A long run would otherwise fill the disk.
    for (const trash of Object.values(trashes)) trash.prune(Number.POSITIVE_INFINITY);
  }

  function trashedSince(side: Side, since: number): string[] {
    const files = trashes[side].list().filter(({ at, kind }) => at >= since && kind === "file");
    return files.map(({ id, path }) => tokenOf(readFileSync(trashes[side].fileOf(id)), `${path} in the trash`));
  }

  const deadline = Date.now() + SECONDS * 1000;
  // Real processes do not replay alike, so a failure is reported as it was found rather than shrunk.
  for (let seed = SEED * 100_000; Date.now() < deadline; seed++) {
    await fc.assert(fc.asyncProperty(rounds, play), { seed, numRuns: 1, endOnFailure: true, unbiased: true });
  }
  console.log(counts);
});
