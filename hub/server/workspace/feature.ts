import type { Feature, Hub } from "../hub.ts";

export function workspaceFeature(_hub: Hub): Feature {
  return {};
}
