import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import path from "node:path";
import { ReadStream } from "node:tty";
import { codeOf } from "../../../platform/errors.ts";
import type { Size } from "../../../protocol/terminal.ts";

export interface PtyOptions extends Size {
  command: string[];
  dir: string;
  env: Record<string, string>;
  /** The bytes are the caller's only until it returns. */
  onData(bytes: Buffer): void;
  /** Comes after the last of the program's output. */
  onExit(code: number, signal: number): void;
}

export interface Pty {
  pid: number;
  /** Gives how many bytes the terminal had room for. */
  write(bytes: Uint8Array): number;
  resize(size: Size): void;
}

/** The addon of the node-pty release that package.json pins. */
interface Addon {
  fork(
    ...args: [
      file: string,
      args: string[],
      env: string[],
      dir: string,
      cols: number,
      rows: number,
      uid: number,
      gid: number,
      utf8: boolean,
      helper: string,
      onExit: PtyOptions["onExit"],
    ]
  ): { fd: number; pid: number; pty: string };
  resize(fd: number, cols: number, rows: number, width: number, height: number): void;
}

const READ_BYTES = 64 * 1024;
/** Far more than a terminal buffers, so that a background job which never stops printing cannot hold an exit up. */
const MAX_LAST_READS = 256;

export function openPty(options: PtyOptions): Pty {
  return process.platform === "win32" ? openConsole(options) : openUnixPty(options);
}

/**
 * Uses node-pty's addon without its stream, which loses the end of the output, spins on a paste that is not being
 * read, and gives raw bytes only with the terminal's UTF-8 mode off.
 */
function openUnixPty({ command: [file = "", ...args], dir, env, cols, rows, onData, onExit }: PtyOptions): Pty {
  const utilities = "node-pty/lib/utils.js";
  const native: { dir: string; module: Addon } = require(utilities).loadNativeModule("pty");
  const helper = path.resolve(path.dirname(require.resolve(utilities)), native.dir, "spawn-helper");
  const pairs = Object.entries({ ...env, PWD: dir }).map(([name, value]) => `${name}=${value}`);
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  const { fd, pid, pty } = native.module.fork(file, args, pairs, dir, cols, rows, -1, -1, true, helper, exited);
  // While this end is open too, the stream sees no hang-up, at which it would close with output unread.
  const farEnd = openSync(pty, constants.O_RDWR | constants.O_NOCTTY);
  const callback = (length: number): boolean => {
    onData(buffer.subarray(0, length));
    return true;
  };
  const stream = new ReadStream(fd, { onread: { buffer, callback } } as object).on("error", () => {}).resume();

  /** Nothing is moved when the terminal would block, or has closed. */
  function move(transfer: () => number): number {
    try {
      return stream.destroyed ? 0 : transfer();
    } catch (error) {
      if (codeOf(error) === "EAGAIN" || codeOf(error) === "EIO") return 0;
      throw error;
    }
  }

  function exited(code: number, signal: number): void {
    for (let reads = 0; reads < MAX_LAST_READS; reads++) {
      const length = move(() => readSync(fd, buffer));
      if (length === 0) break;
      callback(length);
    }
    stream.destroy();
    closeSync(farEnd);
    onExit(code, signal);
  }

  return {
    pid,
    write: (bytes) => move(() => writeSync(fd, bytes)),
    resize: (size) => stream.destroyed || native.module.resize(fd, size.cols, size.rows, 0, 0),
  };
}

function openConsole({ command: [file = "", ...args], dir, env, cols, rows, onData, onExit }: PtyOptions): Pty {
  const { spawn }: typeof import("node-pty") = require("node-pty");
  const child = spawn(file, args, { cwd: dir, env, cols, rows });
  child.onData((text) => onData(Buffer.from(text)));
  child.onExit(({ exitCode }) => onExit(exitCode, 0));
  return {
    get pid() {
      return child.pid;
    },
    write(bytes) {
      child.write(Buffer.from(bytes));
      return bytes.length;
    },
    resize: (size) => child.resize(size.cols, size.rows),
  };
}
