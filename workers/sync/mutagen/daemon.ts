// One pairing's Mutagen daemon, a child of this process. Its data folder is its own, so a user's Mutagen is untouched.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { type ClientHttp2Session, connect } from "node:http2";
import { createServer, connect as dial, type Server, type Socket } from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { prepareSocketFolder, socketFolder } from "../../../ipc/address.ts";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";
import { noteGroup, signalGroup } from "../../../platform/process-group.ts";
import { endProcess } from "../../../platform/processes.ts";
import { sha256 } from "../../../platform/secrets.ts";
import { readBounded } from "../../../platform/streams.ts";
import { pollFor } from "../../../platform/time.ts";
import { GO_SETTINGS } from "../../../replica/mutagen/agent-process.ts";
import { field, Message } from "../../../replica/mutagen/protobuf.ts";
import { RELAY_COMMAND, RELAY_SOCKET } from "../socket-relay.ts";
import { readSession, type SessionState } from "./session-state.ts";

const START_MS = 30_000;
const STOP_MS = 1500;
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;
const FRAME_HEAD_BYTES = 5;

/** Mutagen runs `ssh OPTION OPTION OPTION HOST COMMAND`. This one joins it to the socket that is named for the host. */
const SSH = `#!/bin/sh\n${RELAY_SOCKET}="$MUTAGEN_DATA_DIRECTORY/$4.sock" exec ${RELAY_COMMAND}\n`;

export const dataFolderIn = (stateFolder: string): string => path.join(stateFolder, "mutagen");

/** Makes a stopped daemon forget what both sides agreed on. It then deletes and overwrites nothing. */
export function forgetSessions(stateFolder: string): void {
  for (const name of ["sessions", "archives", "caches", "staging"])
    rmSync(path.join(dataFolderIn(stateFolder), name), { recursive: true, force: true });
}

export class Daemon {
  /** A short way to the data folder, since a socket's path has a limit. */
  private readonly folder: string;
  private readonly env: NodeJS.ProcessEnv;
  private readonly servers: Server[] = [];
  private child?: ChildProcess;
  private api?: ClientHttp2Session;

  constructor(
    private readonly cli: string,
    stateFolder: string,
  ) {
    const data = dataFolderIn(stateFolder);
    this.folder = path.join(socketFolder(), `mutagen-${sha256(data).slice(0, 8)}`);
    prepareSocketFolder();
    mkdirSync(data, { recursive: true, mode: 0o700 });
    rmSync(this.folder, { force: true });
    symlinkSync(data, this.folder);
    writeFileAtomic(path.join(data, "ssh"), SSH, 0o700);
    const inherited = Object.entries(process.env).filter(([name]) => !/^(MUTAGEN_|NODE_)/.test(name));
    const own = { MUTAGEN_DATA_DIRECTORY: this.folder, MUTAGEN_SSH_PATH: this.folder, MUTAGEN_DISABLE_AUTOSTART: "1" };
    this.env = { ...Object.fromEntries(inherited), ...GO_SETTINGS, ...own, MUTAGEN_LOG_LEVEL: "error" };
  }

  /** Takes the daemon's connections to an SSH host of that name. */
  async serve(host: string, onConnection: (socket: Socket) => void): Promise<void> {
    const address = path.join(this.folder, `${host}.sock`);
    const server = createServer((socket) => onConnection(socket.on("error", () => {})));
    this.servers.push(server);
    rmSync(address, { force: true });
    await once(server.listen(address), "listening");
  }

  /** The sessions that it had go on by themselves. */
  async start(onExit: (error: Error) => void): Promise<void> {
    const child = spawn(this.cli, ["daemon", "run"], {
      env: this.env,
      detached: true,
      stdio: ["ignore", "ignore", "pipe"],
    });
    await once(child, "spawn");
    this.child = child;
    const unnote = noteGroup("sync", child.pid ?? 0);
    let complaint = "";
    let exit: Error | undefined;
    child.stderr.on("data", (chunk: Buffer) => {
      complaint = String(chunk).trim().slice(-500);
    });
    child.once("exit", (code, signal) => {
      signalGroup(child.pid ?? 0, "SIGKILL");
      unnote();
      exit = new Error(`Mutagen's daemon ended (${signal ?? (complaint || `code ${code}`)})`);
      onExit(exit);
    });
    const socket = await pollFor(async () => exit ?? (await this.dial()), START_MS, 5);
    if (!socket || socket instanceof Error) throw socket ?? new Error("Mutagen's daemon did not start");
    this.api = connect("http://localhost", { createConnection: () => socket }).on("error", () => {});
  }

  async command(...args: string[]): Promise<void> {
    await promisify(execFile)(this.cli, args, { env: this.env }).catch((error: Error & { stderr?: string }) => {
      throw new Error(error.stderr?.trim() || error.message);
    });
  }

  /** With the index of an earlier answer, it waits for a change. */
  async list(after = 0): Promise<{ index: number; sessions: SessionState[] }> {
    const answer = await this.call("List", [field(1, field(1, 1)), field(2, after)]);
    return { index: answer.count(1), sessions: answer.messages(2).map(readSession) };
  }

  /** Returns after a cycle that began after the call. Mutagen wants a prompter's name, and never uses it. */
  async flush(session: string): Promise<void> {
    await this.call("Flush", [field(1, "none"), field(2, field(2, session))]);
  }

  async stop(): Promise<void> {
    const { child } = this;
    for (const server of this.servers) server.close();
    this.api?.destroy();
    if (child?.pid && child.exitCode === null && child.signalCode === null) await endProcess(child.pid, STOP_MS);
    rmSync(this.folder, { force: true });
  }

  private dial(): Promise<Socket | undefined> {
    const socket = dial(path.join(this.folder, "daemon", "daemon.sock"));
    return once(socket, "connect").then(
      () => socket,
      () => undefined,
    );
  }

  /** gRPC on the daemon's socket: a flush costs a millisecond this way, and fifty through Mutagen's command. */
  private async call(method: string, fields: Buffer[]): Promise<Message> {
    if (!this.api) throw new Error("Mutagen's daemon is not running");
    const frame = Buffer.concat([Buffer.alloc(FRAME_HEAD_BYTES), ...fields]);
    frame.writeUInt32BE(frame.length - FRAME_HEAD_BYTES, 1);
    const route = `/synchronization.Synchronization/${method}`;
    const stream = this.api.request({
      ":method": "POST",
      ":path": route,
      "content-type": "application/grpc",
      te: "trailers",
    });
    const outcome: Record<string, string> = {};
    for (const event of ["response", "trailers"]) stream.on(event, (headers) => Object.assign(outcome, headers));
    const body = await Promise.race([readBounded(stream.end(frame), MAX_ANSWER_BYTES), once(stream, "close")]);
    if (outcome["grpc-status"] === "0" && Buffer.isBuffer(body)) return new Message(body.subarray(FRAME_HEAD_BYTES));
    throw new Error(outcome["grpc-message"] ?? "Mutagen's daemon did not answer");
  }
}
