import type { Feature, Hub } from "./hub.ts";

export function panelFeature(_hub: Hub): Feature {
  return {};
}
