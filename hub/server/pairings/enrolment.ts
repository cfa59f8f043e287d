import { namespaceId } from "../../../platform/namespace.ts";
import { isWithin } from "../../../platform/paths.ts";
import type { Invitation } from "../../../protocol/api/machines.ts";
import { machineNameSchema } from "../../../protocol/enrolment.ts";
import {
  type KeyRequest,
  keyRequestSchema,
  PAIRING_ROUTES,
  TAKEOVER_HEADER,
} from "../../../protocol/pairing-contract.ts";
import type { PairingMode } from "../../../protocol/sync-report.ts";
import { pairingModeSchema } from "../../../protocol/sync-report.ts";
import { credentialOf, HttpError, type HttpRoute, type HubRequest, type Reply, readJson } from "../http/route.ts";
import type { Hub } from "../hub.ts";
import { addPairing, listPairings, revokePairing } from "./store.ts";

const MAX_BODY_BYTES = 16 * 1024;
/** The fixed start is the key's type and length, in base64. */
const KEY_LINE = /^(ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI[A-P][A-Za-z0-9+/]{42})(?: +(\S+))?$/;

export function invite(hub: Hub, mode: PairingMode): Invitation {
  if (mode === "sync") requireWorkspace(hub);
  return hub.codes.invite("sync", mode);
}

export function enrolmentRoutes(hub: Hub): HttpRoute[] {
  return [
    {
      method: "POST",
      path: PAIRING_ROUTES.pair,
      access: ["owner"],
      handle({ query }) {
        const mode = pairingModeSchema.safeParse(query.get("mode") ?? "sync").data;
        if (!mode) throw new HttpError(400, "The mode is sync or mirror.");
        const { code, expiresIn } = invite(hub, mode);
        return { json: { token: code, expiresIn, mode } };
      },
    },
    { method: "POST", path: PAIRING_ROUTES.key, access: "public", handle: (request) => enrol(hub, request) },
    {
      method: "DELETE",
      path: PAIRING_ROUTES.key,
      access: ["sync"],
      handle(request) {
        const credential = credentialOf(request);
        revokePairing(hub, credential, credential.name, "unpaired");
        return { json: { ok: true } };
      },
    },
  ];
}

class Taken extends Error {
  constructor(readonly machine: string) {
    super(`${machine} already syncs this workspace's files.`);
  }
}

async function enrol(hub: Hub, request: HubRequest): Promise<Reply> {
  // A caller without a code learns nothing else, not even that its body is bad.
  const body = keyRequestSchema.safeParse(await readJson(request, MAX_BODY_BYTES).catch(() => undefined)).data;
  const takeover = request.raw.headers[TAKEOVER_HEADER] === "1";
  try {
    return hub.codes.redeem(request, "sync", (offered) => {
      const [, publicKey, comment] = KEY_LINE.exec(body?.key.trim() ?? "") ?? [];
      if (!body || !publicKey)
        throw new HttpError(400, 'Send {"key": "ssh-ed25519 KEY NAME"}: one OpenSSH public key line.');
      const mode = offered === "sync" && !body.portsOnly ? "sync" : "mirror";
      if (mode === "sync") refuseOverlap(requireWorkspace(hub), body.folder);
      const machine = machineNameSchema.safeParse(comment?.replace(/[^\w.-]+/g, "-").slice(0, 63)).data ?? "unnamed";
      const replaced = listPairings(hub).filter(
        (other) => other.publicKey === publicKey || (mode === "sync" && other.mode === "sync"),
      );
      const rival = replaced.find((other) => other.publicKey !== publicKey);
      if (rival && !takeover) throw new Taken(rival.credential.name);
      for (const other of replaced)
        revokePairing(hub, other.credential, machine, other === rival ? "taken over" : "paired again");
      const syncToken = addPairing(hub, machine, mode, publicKey);
      hub.events.record(machine, "sync.enrolled", machine, mode);
      return { json: { ok: true, syncToken, mode, towline: hub.identity } };
    });
  } catch (error) {
    if (error instanceof Taken) return { status: 423, json: { error: error.message, machine: error.machine } };
    throw error;
  }
}

function requireWorkspace({ options }: Hub): string {
  if (options.workspace) return options.workspace;
  throw new HttpError(409, "This hub has no workspace to sync. Start it with: towline hub serve --workspace DIR");
}

function refuseOverlap(workspace: string, folder: KeyRequest["folder"]): void {
  if (folder?.mounts === namespaceId("mnt") && (isWithin(workspace, folder.path) || isWithin(folder.path, workspace)))
    throw new HttpError(409, `${folder.path} overlaps the hub's own workspace. Choose another folder with --dir.`);
}
