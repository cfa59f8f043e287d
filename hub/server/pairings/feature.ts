import { upstreamHost } from "../../../ipc/machine-report.ts";
import { namespaceId } from "../../../platform/namespace.ts";
import { PAIRING_ROUTES } from "../../../protocol/pairing-contract.ts";
import { syncOutcomeSchema } from "../../../protocol/sync-commands.ts";
import { machineReportSchema } from "../../../protocol/sync-report.ts";
import { api } from "../api.ts";
import type { Credential } from "../credentials.ts";
import { credentialOf, HttpError, type HttpRoute, readJson, type SocketRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { sshSocket } from "../ssh/socket.ts";
import { enrolmentRoutes, invite } from "./enrolment.ts";
import { Presence } from "./presence.ts";
import { createPairingTable, isFileSyncPairing, listPairings, revokePairing } from "./store.ts";
import { forwardSocket, gitSocket } from "./streams.ts";
import { WorkspacePorts } from "./workspace-ports.ts";
import { WorkspaceRepositories } from "./workspace-repositories.ts";

const MAX_REPORT_BYTES = 4 * 1024 * 1024;

export function pairingsFeature(hub: Hub) {
  createPairingTable(hub);
  const presence = new Presence(hub);
  const ports = new WorkspacePorts(hub.options, hub.log);
  const repositories = new WorkspaceRepositories(hub.options.workspace, hub.log);
  const network = namespaceId("net");

  const control: SocketRoute = {
    path: PAIRING_ROUTES.control,
    access: ["sync"],
    accept(socket, request) {
      const credential = credentialOf(request);
      const client = presence.attach(credential, socket);
      const lost = (error: unknown): void => hub.log.debug({ err: error }, "a pairing did not take a list");
      socket.once(
        "close",
        ports.follow((list) => client.setPorts({ ports: list, network }).catch(lost)),
      );
      if (!isFileSyncPairing(hub, credential)) return;
      socket.once(
        "close",
        repositories.follow((list) => client.setRepositories(list).catch(lost)),
      );
    },
  };

  const routes: HttpRoute[] = [
    ...enrolmentRoutes(hub),
    {
      method: "GET",
      path: PAIRING_ROUTES.ports,
      access: ["sync", "owner", "viewer"],
      async handle() {
        const listed = (await ports.current()).map((port) => ({
          ...port,
          host: upstreamHost(port.host),
          forwardable: upstreamHost(port.host) === port.host,
          kind: "workspace",
          title: port.command ?? `Port ${port.port}`,
          purpose: "A server in the workspace",
          origin: "unknown",
          forwarded: false,
        }));
        return { json: { ports: listed } };
      },
    },
    {
      method: "POST",
      path: PAIRING_ROUTES.report,
      access: ["sync"],
      async handle(request) {
        const { data, error } = machineReportSchema.safeParse(await readJson(request, MAX_REPORT_BYTES));
        if (!data) throw new HttpError(400, `The report is malformed at ${error.issues[0]?.path.join(".")}.`);
        presence.report(credentialOf(request), data);
        return { json: { ok: true } };
      },
    },
  ];

  return {
    routers: { sync: syncRouter(hub, presence) },
    routes,
    sockets: [control, forwardSocket(ports), gitSocket(hub, repositories), sshSocket(hub, { ports, repositories })],
    close: () => presence.saveAll(),
  };
}

function syncRouter(hub: Hub, presence: Presence) {
  const credentialWith = (id: number): Credential => {
    const found = listPairings(hub).find(({ credential }) => credential.id === id);
    if (!found) throw new Error(`No pairing has the id ${id}. List them with: towline hub pairings`);
    return found.credential;
  };
  return api.sync.router({
    list: api.sync.list.handler(() => listPairings(hub).map((pairing) => presence.describe(pairing))),
    pair: api.sync.pair.handler(({ input }) => invite(hub, input.mode)),
    revoke: api.sync.revoke.handler(({ input, context }) =>
      revokePairing(hub, credentialWith(input.id), context.credential.name),
    ),
    run: api.sync.run.handler(async ({ input: { id, command }, context, signal }) => {
      const credential = credentialWith(id);
      const client = presence.client(credential);
      if (!client) throw new Error(`${credential.name} is not connected. On that computer, run: towline doctor`);
      const outcome = syncOutcomeSchema.parse(await client.run(command, { signal }));
      const actor = context.credential.name;
      if (command.verb === "unpair") revokePairing(hub, credential, actor, "unpaired");
      else hub.events.record(actor, `sync.${command.verb}`, credential.name, outcome.message);
      return outcome;
    }),
  });
}
