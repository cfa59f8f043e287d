import { pollFor } from "../../../platform/time.ts";
import { type Session, sessionSchema } from "../../../protocol/api/sessions.ts";
import { chooseSession } from "../../../protocol/choose-session.ts";
import { SESSION_HOST_ROUTE, type SessionHostClient } from "../../../protocol/session-host-contract.ts";
import { api } from "../api.ts";
import type { Credential } from "../credentials.ts";
import { fleetFeature } from "../fleet/feature.ts";
import { credentialOf, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import type { ProjectStore } from "../projects/store.ts";
import { describe, SessionDirectory } from "./directory.ts";
import { SessionHosts } from "./hosts.ts";
import { maySee, viewerSocket } from "./viewer-socket.ts";

const REPORT_MS = 2000;
const hostedSchema = sessionSchema.omit({ machine: true });

export function sessionsFeature(hub: Hub, projects: ProjectStore) {
  const directory = new SessionDirectory(hub);
  const hosts = new SessionHosts(hub, directory);
  const visible = (credential: Credential): Session[] => directory.list().filter(({ id }) => maySee(credential, id));
  const choose = (credential: Credential, wanted: string): Session => chooseSession(visible(credential), wanted);

  async function ask<Result>(machine: string, call: (host: SessionHostClient) => Promise<Result>): Promise<Result> {
    const { api: host, socket } = await hosts.reach(machine);
    try {
      return await call(host);
    } catch (error) {
      if (socket.readyState === socket.OPEN) throw error;
      throw new Error(
        `The machine "${machine}" went offline before it answered. Look at the session before you try again.`,
      );
    }
  }

  const fleet = fleetFeature(hub, { hosts, choose, ask });

  const session = api.session.router({
    list: api.session.list.handler(({ context }) => visible(context.credential)),
    get: api.session.get.handler(({ input, context }) => choose(context.credential, input.id)),
    hosts: api.session.hosts.handler(() => hosts.list()),
    start: api.session.start.handler(async ({ input: { machine: named, labels, ...wanted }, context }) => {
      const by = context.credential.name;
      if (wanted.mode !== undefined && context.credential.kind === "agent")
        throw new Error(
          "An agent's token may not choose a mode, since a mode decides what needs approval. Leave it out.",
        );
      const project = wanted.project === undefined ? undefined : projects.forSession(wanted.project);
      return fleet.place({ ...wanted, machine: named, labels }, async (machine) => {
        const hosted = hostedSchema.parse(await ask(machine, (host) => host.start({ ...wanted, project, by })));
        hub.events.record(by, "session.started", hosted.id, describe({ ...hosted, machine }));
        // Reports are the one source of the list, and the caller's next question must find the session in it.
        const listed = (): Session | undefined =>
          directory.list().find(({ id, pid, ending }) => id === hosted.id && (pid ?? ending));
        return (await pollFor(listed, REPORT_MS, 2)) ?? directory.put(machine, hosted);
      });
    }),
    stop: api.session.stop.handler(async ({ input, context }) => {
      const chosen = choose(context.credential, input.id);
      const { id, machine } = chosen;
      const by = context.credential.name;
      if (chosen.ending) return chosen;
      const hosted = hostedSchema.parse(await ask(machine, (host) => host.stop({ id, by })));
      hub.events.record(by, "session.stopped", id, describe(chosen));
      return directory.put(machine, hosted);
    }),
    send: api.session.send.handler(async ({ input, context }) => {
      const { id, machine } = choose(context.credential, input.id);
      const by = context.credential.name;
      const sent = await ask(machine, (host) => host.send({ ...input, id, by }));
      hub.events.record(by, "session.sent", id);
      return sent;
    }),
    remove: api.session.remove.handler(async ({ input, context }) => {
      const { id, machine, ending } = choose(context.credential, input.id);
      if (!ending) throw new Error(`The session ${id} has not ended. Stop it with: towline session stop ${id}`);
      const isServed = hosts.get(machine)?.report?.sessions !== undefined;
      const removal = isServed ? await ask(machine, (host) => host.remove({ id, by: context.credential.name })) : {};
      if (removal.worktree) hub.events.changed("worktree");
      directory.drop(id);
      hosts.emit("removed", id);
      return removal;
    }),
  });

  const hostSocket: SocketRoute = {
    path: SESSION_HOST_ROUTE,
    access: ["machine"],
    accept: (socket, request) => hosts.accept(credentialOf(request).name, socket),
  };
  return {
    routers: { session, fleet: fleet.router },
    sockets: [hostSocket, viewerSocket(hub, directory, hosts)],
    directory,
    hosts,
    ask,
    choose,
    visible,
  };
}
