import { call } from "@orpc/server";
import { runWorker } from "../../ipc/worker.ts";
import { audit } from "../../state/audit.ts";
import { deviceState, type Link } from "../../state/device.ts";
import { fencesState } from "../../state/fences.ts";
import { fleetState } from "../../state/fleet.ts";
import { ServedHubs } from "../../state/served-hubs.ts";
import { sessionsState } from "../../state/sessions.ts";
import { softwareState } from "../../state/software.ts";
import type { HeldSession } from "./held-session.ts";
import { KindCatalogue } from "./kind-catalogue.ts";
import { sessionRouter } from "./router.ts";
import { SessionLink } from "./session-link.ts";
import { Sessions } from "./sessions.ts";

/** An agent that is installed or updated shows within this long. */
const LOOK_FOR_KINDS_MS = 30_000;

runWorker("sessions", async (log) => {
  const changed = (): void => {
    for (const link of links.all()) link.changed();
  };
  const kinds = new KindCatalogue(changed);
  const sessions = new Sessions(kinds, log, changed);
  const links = new ServedHubs(
    (link: Link) => new SessionLink(link, sessions, kinds, log.child({ link: link.sandboxId })),
  );
  const mayRunSessions = (link: Link): boolean => Boolean(link.towline) && link.ceiling.scopes.includes("sessions");

  /** Taking a scope away cuts viewers off and leaves the work running. Only a link that is gone takes its sessions along. */
  async function reload(): Promise<void> {
    const { state, problem } = deviceState.read();
    const owners = new Set(sessions.running().map(({ record }) => record.link));
    links.reconcile(state.links.filter((link) => mayRunSessions(link) || owners.has(link.sandboxId)));
    for (const link of links.all()) link.review();
    void kinds.refresh();
    if (problem) return;
    const settled = sessions.all().map((session) => {
      const link = state.links.find(({ sandboxId }) => sandboxId === session.record.link);
      if (session.record.ending) return session.holder && !(link && mayRunSessions(link)) && session.release();
      return !link && session.stop("stopped with its link");
    });
    await Promise.all(settled);
  }

  function known(id: string): HeldSession {
    const session = sessions.get(id);
    if (!session) throw new Error("This machine has no such session.");
    return session;
  }

  const takeUpAndReload = (): Promise<void> => sessions.takeUp().then(reload);
  await takeUpAndReload();
  const fencesReviewed = sessions.fences.review();
  softwareState.watch(() => kinds.refresh());
  deviceState.watch(reload);
  sessionsState.watch(takeUpAndReload);
  setInterval(() => kinds.refresh(), LOOK_FOR_KINDS_MS);

  return {
    api: {
      async reload() {
        await takeUpAndReload();
        await sessions.fences.review();
      },
      status() {
        return {
          sessions: sessions.running().map(({ view }) => view),
          links: links.all().map(({ id, connection }) => ({ sandboxId: id, connection })),
          problems: [
            ...[sessionsState, fleetState, fencesState, softwareState].flatMap((file) => file.read().problem ?? []),
            ...links.all().flatMap(({ contexts }) => contexts.problems),
          ],
        };
      },
      async stopSession(id) {
        const session = known(id);
        await session.stop("stopped on the machine");
        audit({ link: session.record.link, tool: "session.stop", ok: true, detail: `${id}, on the machine` });
        return session.view;
      },
      startSession(id, wanted) {
        const link = links.all().find((each) => each.id === id);
        if (!link) throw new Error("That link may not run sessions. Allow it with: towline device allow sessions");
        return call(sessionRouter.start, wanted, { context: { link, local: true } });
      },
      async limitSession(id, caps) {
        const session = known(id);
        const fence = await sessions.fences.limit(session, caps);
        const detail = `${id}, ${JSON.stringify(caps)}, on the machine`;
        audit({ link: session.record.link, tool: "session.limit", ok: true, detail });
        return fence;
      },
      capping: () => fencesReviewed.then(() => sessions.fences.capping),
    },
    stop: () => links.reconcile([]),
  };
});
