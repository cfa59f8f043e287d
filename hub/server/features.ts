// Every part of the hub, and the one API that they make up.

import { RPCHandler } from "@orpc/server/ws";
import { SHARED_SESSION_FAMILIES } from "../../protocol/api/access.ts";
import { ROUTES } from "../../protocol/wire.ts";
import { agentTools } from "./adapters/agent-tools.ts";
import { methodCaller } from "./adapters/call-method.ts";
import { jsonRpcSocket } from "./adapters/json-rpc.ts";
import { agentsFeature } from "./agents/feature.ts";
import { api, callerOf } from "./api.ts";
import { isSharedSession } from "./credentials.ts";
import { healthRoute } from "./health.ts";
import type { SocketRoute } from "./http/route.ts";
import type { Feature, Hub } from "./hub.ts";
import { machinesFeature } from "./machines/feature.ts";
import { mcpRoutes } from "./mcp/endpoint.ts";
import { machineEndpoint } from "./mcp/machine.ts";
import { movesFeature } from "./moves/feature.ts";
import { pairingsFeature } from "./pairings/feature.ts";
import { panelFeature } from "./panel.ts";
import { projectsFeature } from "./projects/feature.ts";
import { workRouters } from "./projects/work.ts";
import { releasesFeature } from "./releases/feature.ts";
import { sandboxesFeature } from "./sandboxes.ts";
import { sessionsFeature } from "./sessions/feature.ts";
import { tokenRouter } from "./tokens.ts";
import { workspaceFeature } from "./workspace/feature.ts";

export function createFeatures(hub: Hub): Feature[] {
  const machines = machinesFeature(hub);
  const pairings = pairingsFeature(hub);
  const projects = projectsFeature(hub);
  const sessions = sessionsFeature(hub, projects.store);
  const agents = agentsFeature(hub, sessions);
  const moves = movesFeature(hub, sessions, agents.transcripts);
  const releases = releasesFeature(hub);
  const sandboxes = sandboxesFeature(hub);
  const workspace = workspaceFeature(hub);
  const router = api.router({
    event: {
      query: api.event.query.handler(({ input }) => hub.events.query(input.limit, input.before)),
      subscribe: api.event.subscribe.handler(({ input, signal }) => hub.events.follow(input.after, signal)),
      changes: api.event.changes.handler(({ context, signal }) =>
        hub.events.changes(signal, { only: isSharedSession(context.credential) ? SHARED_SESSION_FAMILIES : undefined }),
      ),
    },
    machine: machines.router,
    token: tokenRouter(hub, sessions.choose),
    workspace: workspace.router,
    ...pairings.routers,
    ...sessions.routers,
    ...projects.routers,
    ...workRouters(hub, sessions),
    ...agents.routers,
    ...moves.routers,
    ...releases.routers,
    ...sandboxes.routers,
  });
  const handler = new RPCHandler(router);
  const rpc: SocketRoute = {
    path: ROUTES.rpc,
    access: ["owner", "viewer"],
    accept: (socket, request) => handler.upgrade(socket, { context: callerOf(request) }),
  };
  const callMethod = methodCaller(router);
  const core: Feature = {
    routes: [
      ...mcpRoutes(hub, machineEndpoint(hub)),
      ...mcpRoutes(hub, { path: ROUTES.agentTools, access: ["agent", "owner"], answerer: agentTools(callMethod) }),
      healthRoute(hub),
    ],
    sockets: [rpc, jsonRpcSocket(callMethod)],
  };
  return [core, machines, pairings, projects, sessions, moves, releases, sandboxes, workspace, panelFeature(hub)];
}
