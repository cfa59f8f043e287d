// Sessions of this computer, reached without a hub.
import { EventEmitter } from "node:events";
import { ask, dialSocket, type Remote } from "../../ipc/client.ts";
import { readFrames } from "../../ipc/endpoint.ts";
import type { LocalStart, SessionsWorker } from "../../ipc/sessions.ts";
import type { Session } from "../../protocol/api/sessions.ts";
import { BEAT_MS, encodeControl, encodeFrame, FRAME } from "../../protocol/terminal.ts";
import type { ViewerSocket } from "../../protocol/terminal-viewer.ts";
import { deviceState } from "../../state/device.ts";
import { chooseEntries } from "../../state/hub-entries.ts";
import { chosenHubLogin, localHubLogin } from "../../state/hub-login.ts";
import { sessionsState, storedSession } from "../../state/sessions.ts";
import { holderName, writeControl, writeFrame } from "../../workers/sessions/holder-protocol.ts";

export const LOCAL_OPTION = ["--local", "ask this computer rather than a hub"] as const;
/** Who the hub's viewers and its log are told has done something here. */
const LOCAL_USER = "the machine's owner";
const ANSWER_MS = 120_000;

/** A machine that is linked to a hub, but holds no login for one, can only mean itself. */
export function isLocal({ local, machine }: { local?: boolean; machine?: string }): boolean {
  if (local && machine !== undefined) throw new Error("Give --local or --machine, not both.");
  if (local || machine !== undefined) return Boolean(local);
  const hasLogin = chosenHubLogin.require().hub ?? localHubLogin.require().hub;
  return !hasLogin && deviceState.read().state.links.length > 0;
}

export async function askHere<Result>(calls: (api: Remote<SessionsWorker>) => Promise<Result>): Promise<Result> {
  const answer = await ask("sessions", async (api) => ({ result: await calls(api) }), ANSWER_MS);
  if (answer) return answer.result;
  throw new Error(
    "The sessions worker is not running here. Allow sessions with `towline device allow sessions`, start the agent with `towline run`, or end every session with `towline run --stop`.",
  );
}

export async function startHere(wanted: Omit<LocalStart, "by">, sandbox?: string): Promise<Session> {
  const links = chooseEntries(deviceState.require().links, sandbox, "link").filter(({ towline }) => towline);
  const allowing = links.filter(({ ceiling, disabled }) => !disabled && ceiling.scopes.includes("sessions"));
  const [link, ...others] = allowing;
  if (!link)
    throw new Error(
      "A session belongs to a link that may run sessions, and this computer has none. See: towline device allow sessions",
    );
  if (others.length > 0)
    throw new Error(
      `Say which hub it belongs to with --sandbox: ${allowing.map(({ sandboxId }) => sandboxId).join(", ")}.`,
    );
  return {
    ...(await askHere((api) => api.startSession(link.sandboxId, { ...wanted, by: LOCAL_USER }))),
    machine: link.id,
  };
}

/** Newest first. */
export async function sessionsHere(): Promise<Session[]> {
  const { sessions } = await askHere((api) => api.status());
  const names = new Map(deviceState.read().state.links.map(({ sandboxId, id }) => [sandboxId, id]));
  const ended = sessionsState.read().state.ended.filter(({ id }) => !sessions.some((running) => running.id === id));
  return [...sessions, ...ended.map(storedSession)]
    .map((session) => ({ ...session, machine: names.get(session.link) ?? "this computer" }))
    .sort((a, b) => b.created - a.created);
}

/** Stands in for the hub and the worker between a viewer and a holder, so it works while both are away. */
export async function openHolder(id: string, path: string, canType: boolean): Promise<ViewerSocket> {
  const holder = await dialSocket(holderName(id));
  const ending = sessionsState.read().state.ended.find((record) => record.id === id)?.ending;
  if (!holder && !ending) throw new Error("The session's process is not running.");
  const events = new EventEmitter();
  const tell = (message: { op: string }): boolean =>
    events.emit("message", { data: encodeFrame(FRAME.control, id, encodeControl(message)) });
  if (holder) {
    const beat = setInterval(tell, BEAT_MS, { op: "beat" });
    holder.on("error", () => holder.destroy());
    holder.once("close", () => {
      clearInterval(beat);
      events.emit("close", { code: 0 });
    });
    readFrames(holder, (data) => events.emit("message", { data }));
    writeControl(holder, id, { op: "attach", name: LOCAL_USER, key: `local ${path}`, canType });
  } else setImmediate(tell, { op: "ended", ...ending });
  return {
    binaryType: "nodebuffer",
    send: (frame) => holder?.writable && writeFrame(holder, frame),
    close: () => holder?.destroy(),
    addEventListener: (type: string, listener: (event: never) => void) => void events.on(type, listener as () => void),
  };
}
