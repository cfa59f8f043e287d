import { api } from "../api.ts";
import type { Hub } from "../hub.ts";
import { Approvals } from "./approvals.ts";
import { feedRoutes } from "./feed.ts";
import { installCommands } from "./install-commands.ts";

export function releasesFeature(hub: Hub) {
  if (hub.options.feed !== undefined) hub.codes.installer = installCommands(hub);
  const approvals = new Approvals(hub);
  const upgrade = api.upgrade.router({
    list: api.upgrade.list.handler(() => approvals.list()),
    check: api.upgrade.check.handler(({ input }) => approvals.check(input.name)),
    approve: api.upgrade.approve.handler(({ input, context }) =>
      approvals.approve(context.credential.name, input.name, input.version),
    ),
  });
  return { routers: { upgrade }, routes: feedRoutes(hub) };
}
