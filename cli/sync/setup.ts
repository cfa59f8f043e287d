import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import { ask } from "../../ipc/client.ts";
import type { PairingStatus } from "../../ipc/sync.ts";
import { enrolPairing } from "../../link/enrol-sync.ts";
import { type Route, sandboxIdOf } from "../../link/hub-url.ts";
import { revokeOwnPairing } from "../../link/leave.ts";
import { unlessMissing } from "../../platform/errors.ts";
import { withLock } from "../../platform/lock.ts";
import { namespaceId } from "../../platform/namespace.ts";
import { stateFolder } from "../../platform/paths.ts";
import { trashIn } from "../../replica/folder/root.ts";
import { deviceState } from "../../state/device.ts";
import { upsertEntry } from "../../state/hub-entries.ts";
import { sshPublicKey } from "../../state/ssh-key.ts";
import { type EngineName, engineStatePath, type Pairing, setPairings, stateIdOf, syncState } from "../../state/sync.ts";
import { checkFolder } from "./folder.ts";

export interface PairingRequest {
  hub: Route;
  code: string;
  /** By default the folder that this hub had before, or else `~/towline/ID`. */
  dir?: string;
  engine?: EngineName;
  /** Without it, a folder that is paired again keeps its patterns. */
  include?: string[];
  portsOnly?: boolean;
  takeover?: boolean;
  /** In place of the id made from the URL. */
  sandboxId?: string;
  onRetry?(problem: string): void;
}

/**
 * Spends the code and stores the pairing, in place of any with the same hub. It prints nothing and starts nothing:
 * follow it with `startAgent` and `applyState("sync")`.
 */
export function addPairing(request: PairingRequest): Promise<Pairing> {
  // The hub keeps only the later of two enrolments, so they must also be stored in that order.
  return withLock(path.join(stateFolder("run"), "sync-setup"), () => enrolAndStore(request));
}

async function enrolAndStore(request: PairingRequest): Promise<Pairing> {
  const { hub, portsOnly } = request;
  const { pairings } = syncState.require();
  const sandboxId = request.sandboxId ?? pairings.find(({ url }) => url === hub.url)?.sandboxId ?? sandboxIdOf(hub.url);
  const isSameHub = (other: Pairing): boolean => other.sandboxId === sandboxId || other.url === hub.url;
  const earlier = pairings.find(isSameHub);
  const wanted = request.dir ?? earlier?.folder?.path ?? `~/towline/${sandboxId}`;
  const others = pairings.filter((other) => !isSameHub(other));
  const dir = portsOnly ? undefined : checkFolder(wanted, others);

  const key = `${await sshPublicKey()} ${machineName(hub)}`;
  const place = dir === undefined ? undefined : { path: dir, mounts: namespaceId("mnt") };
  const { access, mode } = await enrolPairing(request, { key, portsOnly, folder: place }, Boolean(request.takeover));
  const engine = request.engine ?? (access.towline ? (earlier?.folder?.engine ?? "native") : "mutagen");
  if (!access.towline && engine === "native") {
    await revokeOwnPairing(access);
    throw new Error(`${hub.url} is not a Towline hub, and the native engine needs one. Pair again without --engine.`);
  }

  const hubId = access.towline?.id ?? hub.url;
  const pairing: Pairing = { ...access, sandboxId, switches: { ignoredPorts: {} } };
  if (mode === "sync" && dir !== undefined) {
    mkdirSync(dir, { recursive: true });
    const stateId = stateIdOf(hubId, dir, engine);
    const include = request.include ?? (earlier?.folder?.stateId === stateId ? earlier.folder.include : []);
    pairing.folder = { path: dir, engine, stateId, include };
    if (!pairings.some(({ folder }) => folder?.stateId === stateId)) forgetAgreement(engineStatePath(pairing.folder));
  }
  return syncState.update((state) => {
    const isReplaced = (other: Pairing): boolean => isSameHub(other) || other.towline?.id === hubId;
    // Setting up is asking for sync, so a pause ends. What was kept off this computer's localhost stays off.
    pairing.switches = { ...pairing.switches, ...state.pairings.find(isReplaced)?.switches, paused: undefined };
    const kept = state.pairings.filter((other) => other.sandboxId === sandboxId || !isReplaced(other));
    upsertEntry(kept, pairing);
    setPairings(state, kept);
    return pairing;
  });
}

/** What was deleted while the folder was not paired must not be deleted on the other side now. The trash stays. */
function forgetAgreement(state: string): void {
  for (const name of unlessMissing(() => readdirSync(state)) ?? [])
    if (path.join(state, name) !== trashIn(state)) rmSync(path.join(state, name), { recursive: true, force: true });
}

/** The name of this computer's link with that hub, so that revoking the name ends both. */
function machineName(hub: Route): string {
  const link = deviceState.read().state.links.find(({ url }) => url === hub.url);
  return (link?.id ?? hostname()).replace(/\s+/g, "-");
}

/** What the worker says of a pairing, or `undefined` while it cannot be asked. */
export async function pairingStatus(sandboxId: string): Promise<PairingStatus | undefined> {
  const status = await ask("sync", (api) => api.status()).catch(() => undefined);
  return status?.pairings.find((pairing) => pairing.sandboxId === sandboxId);
}
