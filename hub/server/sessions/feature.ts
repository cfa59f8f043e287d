import type { Hub } from "../hub.ts";

export function sessionsFeature(_hub: Hub) {
  return { routers: {}, routes: [] };
}
