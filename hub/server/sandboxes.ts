import type { Hub } from "./hub.ts";

export function sandboxesFeature(_hub: Hub) {
  return { routers: {}, routes: [] };
}
