// Node gives a child sockets for its output, and on Linux `echo > /dev/stderr` cannot open a socket. So commands get
// real pipes, which are also read into one fixed buffer however much is printed.
import { execFile } from "node:child_process";
import { closeSync, constants, fstatSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { stateFolder } from "../../../platform/paths.ts";
import { isAlive } from "../../../platform/processes.ts";

export interface OutputPipe {
  /** For the child. Close it once the child has been started. */
  writeEnd: number;
  reader: Socket;
}

const MADE_AT_ONCE = 4;

/** Pipes that no process holds open. Making one takes a process, so they are used again. */
const idle: string[] = [];
let made = 0;
let buffer: Buffer | undefined;

/** `undefined` where there are no such pipes, and the child must do with Node's own. */
export async function outputPipe(onData: (chunk: Buffer) => void): Promise<OutputPipe | undefined> {
  if (process.platform !== "linux") return undefined;
  try {
    return openPipe(idle.pop() ?? (await makePipes()), onData);
  } catch {
    idle.length = 0;
    return undefined;
  }
}

function openPipe(pipe: string, onData: (chunk: Buffer) => void): OutputPipe {
  const fd = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
  let writeEnd: number;
  try {
    if (!fstatSync(fd).isFIFO()) throw new Error(`${pipe} is not a pipe`);
    writeEnd = openSync(pipe, constants.O_WRONLY);
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  buffer ??= Buffer.allocUnsafe(64 * 1024);
  const shared = buffer;
  const onread = { buffer: shared, callback: (size: number): void => onData(shared.subarray(0, size)) };
  const reader = new Socket({ fd, readable: true, writable: false, onread } as SocketConstructorOpts);
  reader.once("close", () => reader.readableEnded && idle.push(pipe)).resume();
  return { writeEnd, reader };
}

async function makePipes(): Promise<string> {
  const pipes = stateFolder("run", "pipes");
  for (const pid of readdirSync(pipes)) {
    const isLeftOver = Number(pid) === process.pid ? made === 0 : !isAlive(Number(pid));
    if (isLeftOver) rmSync(path.join(pipes, pid), { recursive: true, force: true });
  }
  const folder = path.join(pipes, String(process.pid));
  mkdirSync(folder, { recursive: true });
  const next = (): string => path.join(folder, String(made++));
  const [first, spare] = [next(), Array.from({ length: MADE_AT_ONCE - 1 }, next)];
  await promisify(execFile)("mkfifo", ["-m", "600", first, ...spare]);
  idle.push(...spare);
  return first;
}
