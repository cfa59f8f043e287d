import type { Hub } from "../hub.ts";

export function releasesFeature(_hub: Hub) {
  return { routers: {}, routes: [] };
}
