import type { Pairing } from "./sync.ts";

/** What the state file alone can say of a pairing: that it is paired, not that it is connected. */
export function storedPairingStatus({ sandboxId, url, folder, switches, disabled }: Pairing) {
  const place = { localDir: folder?.path, engine: folder?.engine };
  return { sandboxId, sandboxUrl: url, ...place, switches, disabled, ports: [], repositories: [] };
}
