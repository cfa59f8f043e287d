// The destination's steps.
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmdirSync } from "node:fs";
import path from "node:path";
import { pollFor } from "../../../platform/time.ts";
import type { Landing } from "../../../protocol/api/moves.ts";
import type { Passport, Receipt } from "../../../protocol/move-contract.ts";
import { discard as discardFile, moveOver } from "../../../replica/disk/staging.ts";
import { onDisk } from "../../../replica/relative-path.ts";
import { ChannelClosed } from "../../../replica/wire/channel.ts";
import { type ArrivalNote, moveNotes, movePath } from "../../../state/moves.ts";
import { Refusal } from "../../../state/permissions.ts";
import { agentMemory, attachmentPath } from "../../../state/session-files.ts";
import { sessionsState } from "../../../state/sessions.ts";
import { BRIEFING } from "../briefing.ts";
import { refuseUnenforceable } from "../fence/caps.ts";
import type { SessionLink } from "../session-link.ts";
import { checkRoom } from "../sessions.ts";
import { FIRST_SIZE } from "../start.ts";
import { Arrival } from "./arrival.ts";
import { checkLanding, claimable, type Wish } from "./destination.ts";
import { standDown } from "./leaving.ts";
import { type Asked, dialLine, inTurn, interrupted, permitOf } from "./line.ts";
import { OldCopy } from "./old-copy.ts";
import { STAGING } from "./staging.ts";
import { Unpacker } from "./unpack.ts";

/** An agent that takes longer than this to start is taken to be starting. */
const AGENT_START_MS = 60_000;

const arrivals = new Map<string, Arrival>();
const receiving = new Map<string, AbortController>();
const keyOf = (link: SessionLink, id: string): string => `${id} ${link.id}`;

async function wishOf(link: SessionLink, id: string): Promise<Wish> {
  const other = link.sessions.get(id)?.record;
  if (other && other.link !== link.id) throw new Refusal("Refused: another hub has a session with that id here.");
  return { id, old: await OldCopy.find(link.id, id, permitOf(link)), permissions: link.allowed() };
}

export async function check(link: SessionLink, { id, survey, dir }: Asked["check"]): Promise<Landing> {
  await checkKind(link, survey.passport);
  const { enforces, problem } = link.sessions.fences.capping;
  refuseUnenforceable(survey.passport.caps ?? {}, enforces, problem);
  const state = sessionsState.require();
  checkRoom({ ...state, sessions: state.sessions.filter((other) => other.id !== id) }, link.id);
  return checkLanding(await wishOf(link, id), survey, dir);
}

async function checkKind({ kinds }: SessionLink, passport: Passport): Promise<void> {
  const { kind } = await kinds.require(passport.kind);
  const manner = (isAcp: unknown): string => (isAcp ? "over ACP" : "on a terminal");
  if (Boolean(kind.acp) !== Boolean(passport.memory)) {
    throw new Error(
      `The kind ${kind.name} runs ${manner(kind.acp)} here, and the session ${manner(passport.memory)}. Change it with: towline kinds add`,
    );
  }
}

export function receiptOf(link: SessionLink, id: string): Receipt | undefined {
  return arrivals.get(keyOf(link, id))?.receipt();
}

export async function receive(link: SessionLink, asked: Asked["receive"], hungUp?: AbortSignal): Promise<void> {
  const key = keyOf(link, asked.id);
  const attempt = new AbortController();
  receiving.get(key)?.abort();
  receiving.set(key, attempt);
  hungUp?.addEventListener("abort", () => attempt.abort());
  try {
    await inTurn(asked.id, async () => {
      attempt.signal.throwIfAborted();
      const known = arrivals.get(key);
      const arrival = known?.note.move === asked.move ? known : await begin(link, asked);
      arrivals.set(key, arrival);
      permitOf(link)(arrival.note.folder);
      await arrival.receive(await dialLine(link, asked.line), asked.final, attempt.signal);
    });
  } catch (error) {
    throw error instanceof ChannelClosed || attempt.signal.aborted ? interrupted(error) : error;
  } finally {
    if (receiving.get(key) === attempt) receiving.delete(key);
  }
}

/** The folder is claimed by the staging folder in it. What an earlier attempt staged there is used again. */
async function begin(link: SessionLink, { id, move, dir }: Asked["receive"]): Promise<Arrival> {
  const notes = moveNotes(link.id, id);
  const wish = await wishOf(link, id);
  const { dir: folder, returns } = claimable(wish, dir);
  const earlier = notes.require().arrival;
  if (earlier && earlier.folder !== folder) clear(earlier);
  const made = earlier?.folder === folder ? earlier.made : !existsSync(folder);
  const arrival = { move, folder, returns, made };
  await notes.update((state) => Object.assign(state, { arrival }));
  claimable(wish, folder);
  mkdirSync(folder, { recursive: true });
  mkdirSync(path.join(folder, STAGING), { recursive: true, mode: 0o700 });
  return new Arrival(link.id, id, arrival, permitOf(link), wish.old);
}

function clear({ folder, made }: ArrivalNote): void {
  discardFile(path.join(folder, STAGING));
  if (made && existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}

function sealedNote(link: SessionLink, id: string, move: string) {
  const { arrival } = moveNotes(link.id, id).require();
  if (arrival?.move !== move || !arrival.sealed) throw new Error("The session's files have not all arrived here.");
  return { ...arrival, ...arrival.sealed };
}

export async function brief(link: SessionLink, { id, move, text, first }: Asked["brief"]): Promise<void> {
  sealedNote(link, id, move);
  appendFileSync(movePath(link.id, id, BRIEFING), text, { flag: first ? "w" : "a", mode: 0o600 });
}

function isActive(link: SessionLink, { id, generation }: Asked["activate"]): boolean {
  const record = link.sessions.get(id)?.record;
  return record?.link === link.id && (record.generation ?? 0) >= generation;
}

export async function activate(link: SessionLink, asked: Asked["activate"]): Promise<void> {
  const { id, move, generation } = asked;
  await standDown(link, asked);
  await inTurn(id, async () => {
    if (isActive(link, asked)) return;
    if (link.sessions.get(id)) throw new Refusal("Refused: another hub has a session with that id here.");
    const { folder, manifest, removals } = sealedNote(link, id, move);
    const { passport } = manifest;
    const [notes, permit] = [moveNotes(link.id, id), permitOf(link)];
    if (permit(folder) !== folder) throw new Refusal(`Refused: ${folder} has become a link.`);
    await checkKind(link, passport);
    void arrivals.get(keyOf(link, id))?.saveDigests();
    arrivals.delete(keyOf(link, id));
    const unpacker = await Unpacker.open(folder, manifest, permit);
    await unpacker.remove(removals);
    await notes.update((state) => {
      state.kept = { folder, include: [], passport };
      state.arrival?.sealed?.removals.splice(0);
    });
    await unpacker.unpack(id);
    await launch(link, id, generation, permit(onDisk(folder, passport.within)), passport);
    await notes.update((state) => Object.assign(state, { arrival: undefined }));
  });
}

/** A program that does not start here leaves no session here, so that the hub can give it back to the source. */
async function launch(
  link: SessionLink,
  id: string,
  generation: number,
  dir: string,
  passport: Passport,
): Promise<void> {
  const { within: _, agent, memory, ...carried } = passport;
  if (memory) {
    const briefing = movePath(link.id, id, BRIEFING);
    if (existsSync(briefing)) moveOver(briefing, attachmentPath(id, BRIEFING));
    const { conversation, mode, model } = memory;
    await agentMemory(id).update((stored) =>
      Object.assign(stored, { conversation, mode, model, queue: [], moved: true }),
    );
  }
  const record = { ...FIRST_SIZE, ...carried, id, link: link.id, dir, generation, knowsConversation: Boolean(agent) };
  try {
    const arrived = Date.now();
    const session = await link.contexts.whenInStep(passport.project, () =>
      link.sessions.takeIn({ ...record, acp: memory && true, restored: arrived, arrived }),
    );
    await pollFor(() => session.view.agent?.phase !== "starting", AGENT_START_MS, 10);
    const { ending } = session.record;
    if (ending) throw new Error(`Its program ${ending.reason}.`);
  } catch (error) {
    const session = link.sessions.get(id);
    if (session) await link.sessions.giveUp(session);
    throw error;
  }
}

export function discard(link: SessionLink, asked: Asked["discard"]): Promise<boolean> {
  const { id, move } = asked;
  const key = keyOf(link, id);
  const notes = moveNotes(link.id, id);
  if (notes.read().state.arrival?.move === move) receiving.get(key)?.abort();
  return inTurn(id, async () => {
    if (isActive(link, asked)) return false;
    const { arrival } = notes.require();
    if (arrival?.move !== move) return true;
    arrivals.delete(key);
    await notes.update((state) => Object.assign(state.arrival ?? {}, { sealed: undefined }));
    clear(arrival);
    discardFile(movePath(link.id, id, BRIEFING));
    await notes.update((state) => Object.assign(state, { arrival: undefined }));
    return true;
  });
}
