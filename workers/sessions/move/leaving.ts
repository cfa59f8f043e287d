// The source's steps.
import { readdirSync } from "node:fs";
import { unlessMissing } from "../../../platform/errors.ts";
import { statePath } from "../../../platform/paths.ts";
import type { Survey } from "../../../protocol/move-contract.ts";
import { discard, lstatIfThere } from "../../../replica/disk/staging.ts";
import { MOVES_FOLDER } from "../../../state/moves.ts";
import { sessionPath } from "../../../state/session-files.ts";
import { type SessionRecord, sessionsState } from "../../../state/sessions.ts";
import type { HeldSession } from "../held-session.ts";
import { readJournal } from "../journal.ts";
import type { SessionLink } from "../session-link.ts";
import { Departure } from "./departure.ts";
import { type Asked, dialLine, inTurn, permitOf } from "./line.ts";
import { survey } from "./survey.ts";

/** How long this machine remembers a session that has left, for the sake of a move back. */
const REMEMBERED_MS = 90 * 24 * 3_600_000;
/** A copy that is held for no move, but because a later one runs elsewhere. */
const SUPERSEDED = "0".repeat(16);
/** The digests of a move that has no line are let go after this long. */
const FORGET_MS = 10 * 60_000;

const departures = new Map<string, { departure: Departure; forget: NodeJS.Timeout }>();

function running(link: SessionLink, id: string): SessionRecord {
  const { record } = link.admit(id);
  if (record.ending) throw new Error(`The session has ended: ${record.ending.reason}.`);
  return record;
}

export function surveySession(link: SessionLink, { id, include }: Asked["survey"]): Promise<Survey> {
  return survey(running(link, id), include, permitOf(link));
}

export async function serve(link: SessionLink, { id, move, line, include }: Asked["serve"]): Promise<void> {
  const admit = (): SessionRecord => running(link, id);
  admit();
  const socket = await dialLine(link, line);
  const earlier = takeDeparture(id);
  const departure = earlier?.move === move ? earlier : new Departure(move, include, { admit, permit: permitOf(link) });
  const forget = setTimeout(() => (departure.isServing ? forget.refresh() : takeDeparture(id)), FORGET_MS).unref();
  departures.set(id, { departure, forget });
  departure.serve(socket, link.isRemote);
}

function takeDeparture(id: string): Departure | undefined {
  const { departure, forget } = departures.get(id) ?? {};
  departures.delete(id);
  clearTimeout(forget);
  departure?.close();
  return departure;
}

/** A terminal that asks for attention is waiting for its user. An ACP agent that does is in the middle of a turn. */
export function isAtWork(link: SessionLink, id: string): boolean {
  const session = link.sessions.get(id);
  if (session?.record.link !== link.id || session.record.ending || session.record.moving) return false;
  const { state, acp } = session.view;
  return Boolean(session.holder?.isAsked) || !(state === "idle" || (state === "attention" && !acp));
}

export function hold(link: SessionLink, { id, move, journal }: Asked["hold"]): Promise<boolean> {
  return inTurn(id, async () => {
    running(link, id);
    if (isAtWork(link, id)) return false;
    await stopFor(link.admit(id), move);
    return readJournal(id, journal).lines === "";
  });
}

/** The mark is on disk before the program ends, so that no restart takes its absence for a reboot. */
async function stopFor(session: HeldSession, moving: string): Promise<void> {
  const before = session.record;
  session.record = { ...before, moving };
  try {
    await sessionsState.update(({ sessions }) => {
      for (const record of sessions) if (record.id === before.id) record.moving = moving;
    });
  } catch (error) {
    session.record = { ...session.record, moving: before.moving };
    throw error;
  }
  await session.release();
}

export function resume(link: SessionLink, { id, move }: Asked["resume"]): Promise<void> {
  return inTurn(id, async () => {
    const session = link.own(id);
    if (session.record.moving !== move || session.record.ending) return;
    takeDeparture(id);
    await link.sessions.resume(session);
  });
}

export function standDown(link: SessionLink, { id, generation }: Asked["standDown"]): Promise<void> {
  return inTurn(id, async () => {
    const session = link.sessions.get(id);
    if (session?.record.link !== link.id || (session.record.generation ?? 0) >= generation) return;
    if (session.record.moving === undefined || session.holder) await stopFor(session, SUPERSEDED);
    await link.sessions.giveUp(session);
    await takeDeparture(id)?.saveDigests(link.id, id);
    forgetOldMoves(link);
  });
}

function forgetOldMoves({ sessions }: SessionLink): void {
  for (const name of unlessMissing(() => readdirSync(statePath(MOVES_FOLDER))) ?? []) {
    const [id] = /^[0-9a-f]{16}(?=-)/.exec(name) ?? [];
    const age = Date.now() - (lstatIfThere(statePath(MOVES_FOLDER, name))?.mtimeMs ?? 0);
    if (!id || age < REMEMBERED_MS || sessions.get(id)) continue;
    discard(sessionPath(id));
    discard(statePath(MOVES_FOLDER, name));
  }
}
