// One session's process. It owns the terminal or the ACP pipes, so the session lives as long as it does, whatever else restarts.
import type { Socket } from "node:net";
import { readFrames } from "../../../ipc/endpoint.ts";
import { claimSocket } from "../../../ipc/server.ts";
import { loadBundle } from "../../../platform/build.ts";
import { messageOf } from "../../../platform/errors.ts";
import { pollFor } from "../../../platform/time.ts";
import { decodeControl, FRAME, payloadOf } from "../../../protocol/terminal.ts";
import type * as acp from "../agent/agent-session.lazy.ts";
import { endDescendants, markOwnProcess } from "../descendants.ts";
import {
  HOLDER_VERSION,
  type HolderCall,
  type HolderRequest,
  type HolderStatus,
  holderName,
  type Launch,
  type Program,
  writeControl,
} from "../holder-protocol.ts";
import { TerminalSession } from "./terminal-session.ts";

const LAUNCH_WITHIN_MS = 60_000;
/** A spinner in the title must not become a stream of reports. */
const STATUS_GAP_MS = 100;
const GOODBYE_MS = 1000;

const id = process.argv[2] ?? "";
const sockets = new Set<Socket>();
const watchers = new Set<Socket>();
let session: Program | undefined;
let statusTimer: NodeJS.Timeout | undefined;
let lastStatus = { text: "", at: 0 };

function status(): HolderStatus {
  return { op: "status", version: HOLDER_VERSION, ...(session?.status ?? { state: "waiting", viewers: [] }) };
}

function report(): void {
  clearTimeout(statusTimer);
  statusTimer = undefined;
  const current = status();
  const text = JSON.stringify(current);
  if (text === lastStatus.text) return;
  lastStatus = { text, at: performance.now() };
  for (const watcher of watchers) writeControl(watcher, id, current);
}

function changed(): void {
  statusTimer ??= setTimeout(report, Math.max(0, lastStatus.at + STATUS_GAP_MS - performance.now()));
}

async function leave(reason?: string): Promise<void> {
  await session?.stop(reason);
  report();
  for (const socket of sockets) socket.end();
  await pollFor(() => sockets.size === 0, GOODBYE_MS, 2);
  process.exit(0);
}

function begin(launch: Launch): Program {
  if (!launch.acp) return new TerminalSession(id, launch, changed);
  const { AgentSession } = loadBundle<typeof acp>("workers/sessions/agent/agent-session.lazy");
  const wrote = (): void => {
    for (const watcher of watchers) if (!watcher.writableNeedDrain) writeControl(watcher, id, { op: "wrote" });
  };
  const endProcesses = (program?: number): Promise<void> => endDescendants(id, program);
  return new AgentSession({ id, changed, wrote, endProcesses }, { ...launch, acp: launch.acp });
}

async function answer(socket: Socket, serial: number, call: HolderCall): Promise<void> {
  try {
    if (!session) throw new Error("The session has not started yet.");
    const result = await session.call(call);
    report();
    writeControl(socket, id, { op: "answer", serial, result });
  } catch (error) {
    writeControl(socket, id, { op: "answer", serial, error: messageOf(error) });
  }
}

function obey(socket: Socket, request: HolderRequest | undefined): void {
  if (request?.op === "watch") {
    watchers.add(socket);
    writeControl(socket, id, status());
  } else if (request?.op === "launch") {
    session ??= begin(request);
    report();
  } else if (request?.op === "call") void answer(socket, request.serial, request.call);
  else if (request?.op === "stop") void leave(request.reason);
}

function accept(socket: Socket): void {
  let viewer: ((frame: Buffer) => void) | undefined;
  sockets.add(socket);
  socket.on("error", () => socket.destroy());
  socket.once("close", () => {
    sockets.delete(socket);
    watchers.delete(socket);
  });
  readFrames(socket, (frame) => {
    if (viewer) return viewer(frame);
    const request = frame[0] === FRAME.control ? decodeControl<HolderRequest>(payloadOf(frame)) : undefined;
    if (request?.op !== "attach") obey(socket, request);
    else if (session instanceof TerminalSession) viewer = session.audience.join(socket, request);
    else socket.destroy();
  });
}

// A fault in drawing or relaying must not take the user's program with it.
process.on("uncaughtException", (error) => console.error(`session ${id}:`, error));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => leave());
setTimeout(() => session || process.exit(1), LAUNCH_WITHIN_MS).unref();
markOwnProcess(id);
void claimSocket(holderName(id), accept).then((claim) => claim || process.exit(0));
