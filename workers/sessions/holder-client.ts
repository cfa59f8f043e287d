import { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { dialSocket } from "../../ipc/client.ts";
import { readFrames } from "../../ipc/endpoint.ts";
import { spawnDetached } from "../../platform/spawn-bundle.ts";
import { pollFor, withDeadline } from "../../platform/time.ts";
import { decodeControl, payloadOf } from "../../protocol/terminal.ts";
import {
  type HolderCall,
  type HolderMessage,
  type HolderRequest,
  type HolderStatus,
  holderName,
  writeControl,
} from "./holder-protocol.ts";

const START_MS = 30_000;
const ANSWER_MS = 40_000;
/** There is a holder for each session, so each keeps its young generation and its thread pool small. */
const NODE_FLAGS = ["--max-semi-space-size=2", "--v8-pool-size=1"];

/** The worker's connection to one holder. */
export class HolderClient {
  /** Absent until the holder has spoken. */
  status?: HolderStatus;
  readonly closed: Promise<void>;
  /** Says that the holder has spoken or gone. */
  readonly news = new EventEmitter<{ any: [] }>();
  private readonly unanswered = new Map<number, (answer: { result?: unknown; error?: string }) => void>();
  private lastCall = 0;

  private constructor(
    private readonly id: string,
    private readonly socket: Socket,
    onStatus: () => void,
  ) {
    this.closed = new Promise((resolve) => socket.once("close", () => resolve()));
    socket.on("error", () => socket.destroy());
    socket.once("close", () => {
      for (const answer of this.unanswered.values()) answer({ error: "The session has ended." });
      setImmediate(() => this.news.emit("any"));
    });
    readFrames(socket, (frame) => {
      const message = decodeControl<HolderMessage>(payloadOf(frame));
      if (message?.op === "answer") this.unanswered.get(message.serial)?.(message);
      if (message?.op === "status") {
        this.status = message;
        onStatus();
      }
      this.news.emit("any");
    });
    this.request({ op: "watch" });
  }

  static async adopt(id: string, onStatus: () => void): Promise<HolderClient | undefined> {
    const socket = await dialSocket(holderName(id));
    return socket && new HolderClient(id, socket, onStatus);
  }

  static async spawn(id: string, onStatus: () => void): Promise<HolderClient> {
    let failed = false;
    const child = spawnDetached("workers/sessions/holder/main", "sessions", { args: [id], nodeFlags: NODE_FLAGS });
    child.once("error", () => (failed = true)).once("exit", (code) => (failed = code !== 0));
    const holder = await pollFor(async () => failed || (await HolderClient.adopt(id, onStatus)), START_MS, 5);
    if (holder instanceof HolderClient) return holder;
    child.kill("SIGKILL");
    throw new Error("The session's process did not start. On that machine, see why with: towline logs sessions");
  }

  get isOpen(): boolean {
    return !this.socket.destroyed;
  }

  /** Whether a call is on its way, whose effect the status does not show yet. */
  get isAsked(): boolean {
    return this.unanswered.size > 0;
  }

  request(request: HolderRequest): void {
    writeControl(this.socket, this.id, request);
  }

  async call<Result>(call: HolderCall): Promise<Result> {
    const serial = ++this.lastCall;
    this.request({ op: "call", serial, call });
    const answer = new Promise<{ result?: unknown; error?: string }>((resolve) => this.unanswered.set(serial, resolve));
    const { result, error } = await withDeadline(
      answer,
      ANSWER_MS,
      "The session does not answer. It may yet do as it was asked.",
    ).finally(() => this.unanswered.delete(serial));
    if (error !== undefined) throw new Error(error);
    return result as Result;
  }
}
