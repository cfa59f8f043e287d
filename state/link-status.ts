import type { Link } from "./device.ts";
import { ceilingOf } from "./permissions.ts";

/** What the state file alone can say of a link: that it is linked, not that it is connected. */
export function storedLinkStatus(link: Link) {
  const { sandboxId, url, id, disabled } = link;
  return { sandboxId, sandboxUrl: url, id, disabled, ceiling: ceilingOf(link), effective: { scopes: [], roots: [] } };
}
