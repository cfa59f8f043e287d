// Moving a session: the hub checks both machines, directs the copy, and keeps the generation that says who may run it.
import { randomBytes } from "node:crypto";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor } from "../../../platform/time.ts";
import { landingSchema, type MovePreview, type MoveWish } from "../../../protocol/api/moves.ts";
import { surveySchema } from "../../../protocol/move-contract.ts";
import { describeStep, isOver } from "../../../protocol/move-words.ts";
import type { Transcripts } from "../agents/transcripts.ts";
import { api } from "../api.ts";
import type { Credential } from "../credentials.ts";
import type { Hub } from "../hub.ts";
import type { sessionsFeature } from "../sessions/feature.ts";
import type { HostConnection } from "../sessions/host.ts";
import { maySee } from "../sessions/viewer-socket.ts";
import { Journey, saidBy } from "./journey.ts";
import { Lines } from "./lines.ts";
import { MoveStore, type StoredMove } from "./store.ts";

/** How long a cancel waits for the machines to follow. One that is away follows when it is back. */
const SETTLE_MS = 5000;

export function movesFeature(
  hub: Hub,
  { directory, hosts, ask, choose }: ReturnType<typeof sessionsFeature>,
  transcripts: Transcripts,
) {
  const store = new MoveStore(hub);
  const lines = new Lines();
  const journeys = new Map<string, Journey>();
  const orders = new Set<string>();

  function carry(move: StoredMove): void {
    const journey = new Journey({ hub, store, lines, hosts, directory, transcripts, settle }, move);
    journeys.set(move.id, journey);
    void journey
      .run()
      .catch((error: unknown) => hub.log.error({ err: error }, "a move stopped"))
      .finally(() => journeys.delete(move.id));
  }

  async function settle(move: StoredMove): Promise<void> {
    const { by, step, session, from, to } = move;
    hub.events.record(by, step === "done" ? "session.moved" : "session.stayed", session, describeStep(move));
    for (const host of [hosts.get(from), hosts.get(to)]) if (host) hosts.emit("report", host);
    await pollFor(() => ![...orders].some((key) => key.includes(session)), SETTLE_MS, 5);
  }

  /** An order that fails is given again at the machine's next report. */
  function order(key: string, give: () => Promise<unknown>): void {
    if (orders.has(key)) return;
    const complain = (error: unknown): void => hub.log.warn(`could not ${key}: ${messageOf(error)}`);
    orders.add(key);
    void give()
      .catch(complain)
      .finally(() => orders.delete(key));
  }

  /** Brings a machine into line with the moves that are over, whenever they ended. */
  function review({ machine, api: host, report }: HostConnection): void {
    if (!report?.sessions) return;
    for (const { id, moving, ending } of report.sessions) {
      const owner = store.owner(id);
      const move = store.underWay(id);
      const held = store.get(moving ?? "");
      if (!owner || (move?.step === "switching" && move.from === machine)) continue;
      if (owner.machine !== machine) {
        const asked = { id, by: "the hub", generation: owner.generation };
        order(`stand ${id} down on ${machine}`, () => host.move.standDown(asked));
      } else if (held && !ending && !move && held.step !== "done")
        order(`resume ${id} on ${machine}`, () => host.move.resume({ id, move: held.id, by: held.by }));
    }
    for (const move of store.all().filter(({ to, step, isTidy }) => to === machine && isOver(step) && !isTidy)) {
      const { session: id, by, generation } = move;
      order(`drop ${move.id} of ${id} on ${machine}`, async () => {
        await host.move.discard({ id, move: move.id, by, generation });
        store.update(move, { isTidy: true });
      });
    }
  }

  function refuseSecond(session: string): void {
    const move = store.underWay(session);
    if (move)
      throw new Error(
        `The session is on its way to ${move.to}. Call that off with: towline session move ${session} --cancel`,
      );
  }

  async function preview(credential: Credential, { session, to, dir, include }: MoveWish): Promise<MovePreview> {
    const { id, machine: from, kind, fence, ending } = choose(credential, session);
    const by = credential.name;
    if (ending) throw new Error(`The session has ended: ${ending.reason}. Only one that runs can move.`);
    refuseSecond(id);
    if (to === from) throw new Error(`The session is on ${to} already. Name another machine.`);
    const { report } = await hosts.reach(to);
    const said = (machine: string) => (error: unknown) => Promise.reject(saidBy(machine, error));
    const survey = surveySchema.parse(
      await ask(from, (host) => host.move.survey({ id, by, include }).catch(said(from))),
    );
    const landing = landingSchema.parse(
      await ask(to, (host) => host.move.check({ id, by, survey, dir }).catch(said(to))),
    );
    const isFreed = fence?.confined && !report?.fleet?.confinedKinds.includes(kind);
    const freed = isFreed ? [`The session is confined on ${from}, and would NOT be on ${to}.`] : [];
    return { ...survey, ...landing, notes: [...freed, ...survey.notes, ...landing.notes], session: id, from, to };
  }

  const router = api.move.router({
    preview: api.move.preview.handler(({ input, context }) => preview(context.credential, input)),
    start: api.move.start.handler(async ({ input, context: { credential } }) => {
      const { session, from, to, dir } = await preview(credential, input);
      refuseSecond(session);
      if (directory.get(session)?.machine !== from) throw new Error("The session has changed machine meanwhile.");
      const move: StoredMove = {
        ...{ id: randomBytes(8).toString("hex"), session, from, to, dir, include: input.include },
        ...{ by: credential.name, started: Date.now(), step: "copying", sent: 0, isTidy: false },
        generation: (store.owner(session)?.generation ?? 0) + 1,
      };
      store.add(move);
      hub.events.record(move.by, "session.moving", session, `from ${from} to ${dir} on ${to}`);
      carry(move);
      return move;
    }),
    list: api.move.list.handler(({ context }) => {
      const latest = new Map(store.all().map((move) => [move.session, move]));
      return [...latest.values()].filter(
        ({ session }) => directory.get(session) && maySee(context.credential, session),
      );
    }),
    cancel: api.move.cancel.handler(async ({ input, context: { credential } }) => {
      const move = store.underWay(choose(credential, input.session).id);
      if (!move) throw new Error("The session is not being moved.");
      if (move.step === "switching") {
        throw new Error(
          `The session belongs to ${move.to} now, which may be running it. If that machine is gone for good, give the session back with: towline hub revoke ${move.to}`,
        );
      }
      store.update(move, { step: "cancelled", problem: undefined });
      journeys.get(move.id)?.stop();
      await settle({ ...move, by: credential.name });
      return move;
    }),
  });

  // The machine that a session is on its way to has it only once the move says so.
  directory.admits = (machine, { id, generation = 0 }) => {
    const owner = store.owner(id);
    const move = store.underWay(id);
    if (move?.step === "switching" && move.from === machine) return true;
    return !owner || (owner.machine === machine && owner.generation === generation);
  };
  hosts.on("report", review);
  hosts.on("removed", (id) => store.forget(id));
  for (const move of store.all()) if (!isOver(move.step)) carry(move);

  return {
    routers: { move: router },
    sockets: [lines.route],
    close(): void {
      for (const journey of journeys.values()) journey.stop();
    },
  };
}
