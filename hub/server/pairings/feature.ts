import type { Hub } from "../hub.ts";

export function pairingsFeature(_hub: Hub) {
  return { routers: {}, routes: [] };
}
