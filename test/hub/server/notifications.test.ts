import path from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { Notifier } from "../../../hub/server/agents/notifier.ts";
import { Webhook } from "../../../hub/server/agents/webhook.ts";
import { Database } from "../../../hub/server/database.ts";
import { LOOK_MS } from "../../../protocol/agent-limits.ts";
import { testWorld } from "../../harness/index.ts";
import { mockServer } from "../../harness/mock-server.ts";

const session = { id: "s", name: "fix", machine: "laptop", acp: true, state: "working" };
const asks = { type: "approval", id: "a", kind: "execute", title: "Run", command: "make" };

function notifier(isWaiting = () => true) {
  vi.useFakeTimers();
  const sent: string[] = [];
  const webhook = { deliver: ({ reason }) => sent.push(reason) };
  return Object.assign(new Notifier({ session: () => session, isWaiting }, webhook), { reasons: sent });
}
afterEach(() => vi.useRealTimers());

test("nothing is sent about a session while someone keeps looking at it", () => {
  const watched = notifier();
  for (let round = 0; round < 5; round++) {
    watched.looking("s");
    watched.takeEvents("s", [asks]);
    vi.advanceTimersByTime(LOOK_MS / 2);
  }
  watched.looking("s");
  vi.runAllTimers();
  expect(watched.reasons).toEqual([]);
});

test("a phone that was locked without a word is told once, within 5 s", () => {
  const locked = notifier();
  locked.looking("s");
  locked.takeEvents("s", [asks, { ...asks, id: "b" }]);
  vi.advanceTimersByTime(5000);
  expect(locked.reasons).toEqual(["approval"]);
});

test("what needs nobody is not sent: an answered question, a cancelled or followed turn, a stop", () => {
  const quiet = notifier(() => false);
  quiet.takeEvents("s", [
    asks,
    { type: "turn", reason: "cancelled", last: true },
    { type: "turn", reason: "end_turn", last: false },
  ]);
  quiet.takeStates([session]);
  quiet.takeStates([{ ...session, state: "ended", ending: { reason: "stopped by owner" } }]);
  vi.runAllTimers();
  expect(quiet.reasons).toEqual([]);
});

test("the webhook tries again after a fault, follows no redirect, and keeps its token off a clear line", async () => {
  const world = testWorld();
  const db = new Database(path.join(world.computer().home, "hub.db"));
  world.defer(() => db.close());
  const statuses = [503, 200, 307];
  const bodies: string[] = [];
  const { url } = await mockServer(world, async (request, response) => {
    bodies.push(await text(request));
    response.writeHead(statuses.shift(), { location: "/elsewhere" }).end();
  });
  const webhook = new Webhook({ db, address: { url }, log: { warn() {} } });
  webhook.set({ url: `${url}/secret-topic`, details: true });
  const news = {
    session: "s",
    reason: "approval",
    title: "fix",
    text: "Wants to run a command.",
    detail: "make",
  } as const;
  await webhook.deliver(news);
  expect(webhook.problem).toBeUndefined();
  await webhook.deliver(news);
  expect(bodies).toEqual(Array(3).fill("Wants to run a command.\nmake"));
  expect(webhook.problem).toBe(`The webhook at ${url} failed: it answered 307. Check its address and token.`);
  expect(() => webhook.set({ url: "http://ntfy.test/topic", token: "tk", details: false })).toThrow("in clear");
});
