import { intenticLoopback } from "../../../link/hub-url.ts";
import { isLoopback } from "../../../platform/listeners.ts";
import { deviceState } from "../../../state/device.ts";
import { syncState } from "../../../state/sync.ts";

/** The loopback ports on which this computer's links and pairings depend. */
export function hubPorts(): Set<number> {
  const hubs = [...deviceState.read().state.links, ...syncState.read().state.pairings];
  return new Set(
    hubs.flatMap(({ url }) => {
      const address = URL.parse(url);
      if (!address) return [];
      return isLoopback(address.hostname) ? Number(address.port) : (intenticLoopback(url)?.port ?? []);
    }),
  );
}
