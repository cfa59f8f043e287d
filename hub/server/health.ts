import { hubProof } from "../../platform/secrets.ts";
import { ROUTES } from "../../protocol/wire.ts";
import { isLocalClient } from "./http/gate.ts";
import type { HttpRoute } from "./http/route.ts";
import type { Hub } from "./hub.ts";

/** Says that the hub is up and, to a machine that names its key, proves that this is the hub that it paired with. */
export function healthRoute(hub: Hub): HttpRoute {
  return {
    method: "GET",
    path: ROUTES.health,
    access: "public",
    handle({ raw, query }) {
      const hash = hub.credentials.hashOfKey(query.get("key") ?? "");
      const nonce = query.get("nonce") ?? "";
      if (!hash || !/^[0-9a-f]{32}$/.test(nonce)) return { json: { ok: true } };
      const channel = `${raw.socket.remotePort}>${raw.socket.localPort}`;
      const directProof = isLocalClient(raw) ? hubProof(hash, nonce, channel) : undefined;
      return { json: { ok: true, proof: hubProof(hash, nonce, ""), directProof } };
    },
  };
}
