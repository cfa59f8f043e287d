import { rm } from "node:fs/promises";
import type { Group } from "../../../platform/cgroups/backend.ts";
import { memoryKills, readAmounts } from "../../../platform/cgroups/files.ts";
import { findBackend, keeperOf, type Offer } from "../../../platform/cgroups/machine.ts";
import { messageOf } from "../../../platform/errors.ts";
import type { Log } from "../../../platform/log.ts";
import { tunable } from "../../../platform/time.ts";
import { type Caps, type CapsChange, changeCaps, lowerCaps, namesOf } from "../../../protocol/caps.ts";
import type { Capping, Fence } from "../../../protocol/fleet.ts";
import { audit } from "../../../state/audit.ts";
import { cellPath } from "../../../state/cell.ts";
import { type FenceRecord, fencesState } from "../../../state/fences.ts";
import { confinementOf, fleetState } from "../../../state/fleet.ts";
import { sessionsState } from "../../../state/sessions.ts";
import { endDescendants } from "../descendants.ts";
import type { HeldSession } from "../held-session.ts";
import type { Launch } from "../holder-protocol.ts";
import { enforce, isEnforced, refuseUnenforceable } from "./caps.ts";
import { confinedLaunch, type Origin, withPrefix } from "./confined-launch.ts";

const LOOK_MS = tunable("TOWLINE_FENCE_LOOK_MS", 2000);
/** A fence is made before its session is listed. One whose session never came is removed after this long. */
const UNCLAIMED_MS = 60_000;

/** The caps and the confinement of this machine's sessions. Holders stay outside both, and so stay responsive. */
export class Fences {
  private offer: Offer = {};
  private turn: Promise<unknown> = Promise.resolve();
  private readonly dismantled = new Set<string>();

  constructor(
    private readonly sessions: { get(id: string): HeldSession | undefined; running(): HeldSession[] },
    private readonly log: Log,
    private readonly changed: () => void,
  ) {
    setInterval(() => this.look(), LOOK_MS).unref();
  }

  get capping(): Capping {
    const { backend, problem } = this.offer;
    return { backend: backend?.name, enforces: backend?.enforces ?? [], problem, most: fleetState.read().state.caps };
  }

  /** Looks at what the machine gives, and brings the running sessions under the owner's caps as they are now. */
  async review(): Promise<void> {
    if (!this.offer.backend) this.offer = await findBackend();
    for (const session of this.sessions.running()) {
      if (!fenceOf(session.record.id)?.group || !session.holder) continue;
      await this.limit(session, {}).catch((error: unknown) =>
        this.log.warn(`session ${session.record.id} keeps its caps: ${messageOf(error)}`),
      );
    }
    this.look();
    this.changed();
  }

  /** The launch within its fence. Where caps or confinement are wanted and cannot be had, it throws. */
  async wrap(free: Launch, origin: Origin): Promise<Launch> {
    const { id, kind, caps: asked = {} } = origin.record;
    const caps = lowerCaps(asked, fleetState.require().caps);
    const confinement = confinementOf("confinedKinds", kind);
    if (!this.offer.backend) this.offer = await findBackend();
    const { backend, problem } = this.offer;
    refuseUnenforceable(caps, backend?.enforces ?? [], problem);
    // Every session gets a group, since memory that was taken outside one cannot be capped later.
    const group = await backend?.create(id).catch((error: unknown) => {
      refuseUnenforceable(caps, [], `Its cgroup could not be made: ${messageOf(error)}`);
      this.log.warn(`session ${id} runs without a cgroup: ${messageOf(error)}`);
      return undefined;
    });
    this.dismantled.delete(id);
    await store(id, group || confinement ? { id, made: Date.now(), confined: Boolean(confinement), group } : undefined);
    if (group) await enforce(group, caps);
    const launch = confinement ? await confinedLaunch(free, confinement, origin) : free;
    return backend && group
      ? { ...withPrefix(launch, backend.enter(group)), memoryGroup: group.folders.memory }
      : launch;
  }

  /** Changes a running session's caps, within the owner's. */
  limit(session: HeldSession, change: CapsChange): Promise<Fence> {
    const done = this.turn.then(async () => {
      const { id, ending, caps: before = {} } = session.record;
      if (ending) throw new Error(`The session has ended: ${ending.reason}.`);
      const asked = changeCaps(before, change);
      const caps = lowerCaps(asked, fleetState.require().caps);
      const group = fenceOf(id)?.group;
      const problem = this.offer.problem ?? "The session was started without a cgroup. Start it again.";
      refuseUnenforceable(caps, Object.keys(group?.folders ?? {}), problem);
      if (group && !isEnforced(group, caps)) await enforce(group, caps);
      if (JSON.stringify(asked) !== JSON.stringify(changeCaps(before, {}))) await remember(session, asked);
      return this.observe(session) ?? { caps: {}, memoryKills: 0, confined: false };
    });
    this.turn = done.catch(() => {});
    return done;
  }

  /** Notices memory kills, and clears away what ended sessions have left. */
  look(): void {
    for (const fence of fencesState.read().state.fences) {
      const session = this.sessions.get(fence.id);
      if (this.dismantled.has(fence.id)) continue;
      if (session) this.observe(session);
      const isOver = session
        ? session.record.ending && (!session.holder || session.holder.status?.ending)
        : Date.now() - fence.made > UNCLAIMED_MS && !sessionsState.read().problem;
      if (!isOver) continue;
      this.dismantled.add(fence.id);
      dismantle(fence).catch((error: unknown) =>
        this.log.warn(`could not clear up after ${fence.id}: ${messageOf(error)}`),
      );
    }
  }

  private observe(session: HeldSession): Fence | undefined {
    const { id, link } = session.record;
    const stored = fenceOf(id);
    if (!stored) return undefined;
    const { folders = {} } = stored.group ?? {};
    const kills = folders.memory === undefined ? 0 : memoryKills(folders.memory);
    const fence = { caps: readAmounts(folders), memoryKills: kills, confined: stored.confined };
    const before = session.fence;
    if (JSON.stringify(fence) === JSON.stringify(before)) return before;
    session.fence = fence;
    this.changed();
    if (before && kills > before.memoryKills) {
      try {
        audit({ link, tool: "session.memory", ok: false, detail: id, error: "A process was killed: out of memory" });
      } catch (error) {
        this.log.warn(`could not note a memory kill: ${messageOf(error)}`);
      }
    }
    return fence;
  }
}

function fenceOf(id: string): FenceRecord | undefined {
  return fencesState.read().state.fences.find((fence) => fence.id === id);
}

async function store(id: string, fence?: FenceRecord): Promise<void> {
  if (!fence && !fenceOf(id)) return;
  await fencesState.update((state) => {
    state.fences = [...state.fences.filter((other) => other.id !== id), ...(fence ? [fence] : [])];
  });
}

async function remember(session: HeldSession, asked: Caps): Promise<void> {
  const caps = namesOf(asked).length > 0 ? asked : undefined;
  session.record = { ...session.record, caps };
  await sessionsState.update(({ sessions }) => {
    for (const record of sessions) if (record.id === session.record.id) record.caps = caps;
  });
}

async function dismantle({ id, group, confined }: FenceRecord): Promise<void> {
  const isGone = !group || (await removeGroup(id, group));
  if (confined) await rm(cellPath("tmp", id), { recursive: true, force: true });
  if (isGone) await store(id);
}

/** What is left either forks faster than it can be killed, or is an agent that was restarted from the session. */
async function removeGroup(id: string, group: Group): Promise<boolean> {
  const keeper = keeperOf(group);
  if (await keeper.remove(group)) return true;
  await keeper.limit(group, { ...readAmounts(group.folders), processes: 1 });
  await endDescendants(id);
  if (await keeper.remove(group)) return true;
  await keeper.limit(group, {});
  return false;
}
