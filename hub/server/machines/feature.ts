import { machineNameSchema } from "../../../protocol/enrolment.ts";
import { mcpPath, ROUTES } from "../../../protocol/wire.ts";
import { api } from "../api.ts";
import { credentialOf, HttpError, type HttpRoute } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { linkSocket } from "./link-socket.ts";

export function machinesFeature(hub: Hub) {
  const { machines, events, codes } = hub;

  const revoke = (actor: string, name: string): void => {
    machines.revoke(name);
    codes.withdraw("device", name);
    events.record(actor, "machine.revoked", name);
  };

  const router = api.machine.router({
    list: api.machine.list.handler(() => machines.list()),
    pair: api.machine.pair.handler(({ input }) => codes.invite("device", input.name)),
    mcp: api.machine.mcp.handler(({ input, context }) => {
      const { name } = machines.get(input.name);
      // A token that will expire must not be a way to one that does not.
      const { expires } = context.credential;
      const { token } = hub.credentials.issue({ kind: "mcp", name: `MCP client of ${name}`, subject: name, expires });
      events.record(context.credential.name, "token.created", `MCP client of ${name}`, "mcp");
      return {
        url: (context.local ? hub.address.localUrl : hub.address.url) + mcpPath(name),
        headers: { Authorization: `Bearer ${token}` },
      };
    }),
    grant: api.machine.grant.handler(async ({ input: { name, ...grant }, context }) => {
      await machines.grant(name, grant);
      events.record(
        context.credential.name,
        "machine.granted",
        name,
        [...grant.scopes, ...grant.roots].join(" ") || "nothing",
      );
      return machines.get(name);
    }),
    revoke: api.machine.revoke.handler(({ input, context }) => revoke(context.credential.name, input.name)),
  });

  const routes: HttpRoute[] = [
    {
      method: "POST",
      path: ROUTES.enroll,
      access: "public",
      handle: (request) =>
        codes.redeem(request, "device", (name) => {
          const token = machines.enrol(name);
          events.record(name, "machine.enrolled", name);
          return { json: { id: name, token, hostToken: token, towline: hub.identity } };
        }),
    },
    {
      method: "DELETE",
      path: ROUTES.enroll,
      access: ["machine"],
      handle(request) {
        const { name } = credentialOf(request);
        machines.leave(name);
        events.record(name, "machine.left", name);
        return { json: { ok: true } };
      },
    },
    {
      method: "POST",
      path: "/system/hosts/pair",
      access: ["owner"],
      handle({ query }) {
        const name = machineNameSchema.safeParse(query.get("id") ?? "");
        if (!name.success) throw new HttpError(400, `${name.error.issues[0]?.message}. Give one as ?id=.`);
        const { code, expiresIn } = codes.invite("device", name.data);
        return { json: { token: code, expiresIn } };
      },
    },
    {
      method: "GET",
      path: "/system/hosts",
      access: ["owner"],
      handle() {
        const hosts = machines.list().map(({ name, online, version, lastSeen, facts }) => ({
          id: name,
          platform: facts?.platform ?? facts?.os,
          online,
          version,
          lastSeen,
          facts,
        }));
        return { json: { hosts } };
      },
    },
    {
      method: "DELETE",
      path: "/system/hosts/:id",
      access: ["owner"],
      handle(request) {
        const name = request.params.id ?? "";
        if (!machines.has(name)) throw new HttpError(404, "No machine has that name.");
        revoke(credentialOf(request).name, name);
        return { json: { ok: true } };
      },
    },
  ];

  return { router, routes, sockets: [linkSocket(hub)] };
}
