// What a worker and a holder say to each other: terminal frames, each behind a 4-byte length. A holder keeps running
// the release that started it, so operations and fields are only ever added, and unknown ones are ignored.
// A connection that opens with `attach` is a viewer's, and speaks the terminal protocol from then on. Any other is
// sent the holder's status, now and at every change.
import type { Socket } from "node:net";
import type { AgentStatus, Steering } from "../../protocol/agent-status.ts";
import type { Ending } from "../../protocol/api/sessions.ts";
import type { Attachment } from "../../protocol/session-host-contract.ts";
import { encodeControl, encodeFrame, FRAME, HEADER_BYTES, type Presence, type Size } from "../../protocol/terminal.ts";
import type { Prompt } from "../../state/session-files.ts";

export const HOLDER_VERSION = 1;

export function holderName(id: string): string {
  return `s-${id}`;
}

export interface Launch extends Size {
  /** The program's full path, and its arguments. */
  command: string[];
  /** Runs instead when `command` fails at once, as a resume does that finds no conversation. */
  fallback?: string[];
  dir: string;
  env: Record<string, string>;
  /** Present when the program speaks ACP on its pipes, in place of having a terminal. */
  acp?: AgentLaunch;
  /** The cgroup that counts the program's memory. */
  memoryGroup?: string;
}

export interface AgentLaunch {
  link: string;
  /** Whether the session has run before, here or on another machine. */
  again: boolean;
  mode?: string;
  model?: string;
}

export type HolderCall =
  | (Steering & { by: string })
  | { action: "prompt"; prompt: Prompt; interrupt: boolean }
  | { action: "type"; text: string; enter: boolean }
  | { action: "read"; lines: number };

export type ProgramStatus = Omit<HolderStatus, "op" | "version">;

/** What a holder holds. */
export interface Program {
  readonly status: ProgramStatus;
  call(call: HolderCall): unknown;
  /** Ends every process. Without a reason the session is only interrupted, and nobody is told that it has ended. */
  stop(reason?: string): Promise<void>;
}

export type HolderRequest =
  | Attachment
  | { op: "watch" }
  /** Ignored by a holder that has had one. */
  | ({ op: "launch" } & Launch)
  | { op: "call"; serial: number; call: HolderCall }
  /** Ends the program and all that it started, and then the holder. Without a reason the session has not ended. */
  | { op: "stop"; reason?: string };

export interface HolderStatus {
  op: "status";
  version: number;
  state: "waiting" | "working" | "idle" | "attention" | "ended";
  pid?: number;
  title?: string;
  notice?: string;
  agent?: AgentStatus;
  viewers: Presence[];
  ending?: Ending;
}

export type HolderMessage =
  | HolderStatus
  | { op: "answer"; serial: number; result?: unknown; error?: string }
  /** An ACP session's journal has grown. */
  | { op: "wrote" };

export function writeFrame(socket: Socket, frame: Uint8Array): void {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(frame.length);
  socket.write(Buffer.concat([length, frame]));
}

/** Makes the function that writes one session's frames to a socket. It copies a payload once. */
export function frameWriter(socket: Socket, id: string): (type: number, payload: Uint8Array) => void {
  const header = encodeFrame(0, id, new Uint8Array());
  return (type, payload) => {
    const frame = Buffer.allocUnsafe(4 + HEADER_BYTES + payload.length);
    frame.set(header, frame.writeUInt32BE(HEADER_BYTES + payload.length));
    frame[4] = type;
    frame.set(payload, 4 + HEADER_BYTES);
    if (socket.writable) socket.write(frame);
  };
}

export function writeControl(socket: Socket, id: string, message: HolderRequest | HolderMessage): void {
  frameWriter(socket, id)(FRAME.control, encodeControl(message));
}
