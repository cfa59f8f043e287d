import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { constants } from "node:os";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import { messageOf } from "../../../platform/errors.ts";
import { tunable } from "../../../platform/time.ts";
import type { Launch } from "../holder-protocol.ts";

const MIB = 1024 * 1024;
const MAX_LINE_BYTES = 32 * MIB;
const MAX_TURN_BYTES = tunable("TOWLINE_AGENT_FLOOD_BYTES", 256 * MIB);
const KEPT_STDERR = 8000;
/** Output may trail an exit, and a child of the agent's may keep its pipes open for good. */
const DRAIN_MS = 500;

export interface Exit {
  code: number;
  /** Its number, or 0. */
  signal: number;
}

interface Listeners {
  /** A line on stdout that is not a message. */
  junk(line: string): void;
  /** The agent cannot be run or listened to any more. */
  broken(reason: string): void;
}

/** An ACP agent's process and pipes. The SDK's own reader answers junk, and waits for ever on an agent that does not read. */
export class AgentProcess {
  readonly stream: Stream;
  /** Settles when the agent has gone and all that it wrote has been read. */
  readonly exited: Promise<Exit>;
  /** The end of what it wrote there. */
  stderr = "";
  private readonly child: ChildProcessWithoutNullStreams;
  private turnBytes = 0;

  constructor(
    { command: [program = "", ...args], dir, env }: Launch,
    private readonly listeners: Listeners,
  ) {
    // Windows starts npm's `.cmd` shims only through its shell.
    const shell = process.platform === "win32" && /\.(cmd|bat)$/i.test(program);
    const word = (text: string): string => (shell ? `"${text}"` : text);
    const child = spawn(word(program), args.map(word), { cwd: dir, env, shell, windowsHide: true });
    this.child = child;
    child.on("error", (error) => listeners.broken(`could not be started: ${messageOf(error)}`));
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR);
    });
    this.exited = new Promise((resolve) => {
      child.once("exit", (code, signal) => {
        const settle = (): void => resolve({ code: code ?? 0, signal: signal ? constants.signals[signal] : 0 });
        child.once("close", settle);
        setTimeout(settle, DRAIN_MS);
      });
    });
    this.stream = {
      writable: new WritableStream({ write: (message) => void child.stdin.write(`${JSON.stringify(message)}\n`) }),
      readable: new ReadableStream({ start: (controller) => this.read((message) => controller.enqueue(message)) }),
    };
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  beginTurn(): void {
    this.turnBytes = 0;
  }

  private read(deliver: (message: AnyMessage) => void): void {
    const { stdout } = this.child;
    let unfinished = "";
    const take = (line: string): void => {
      const message = parseMessage(line);
      if (message) deliver(message);
      else if (line.trim()) this.listeners.junk(line);
    };
    stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      lines.forEach(take);
      this.turnBytes += text.length;
      const excess =
        (unfinished.length > MAX_LINE_BYTES && `a line of over ${MAX_LINE_BYTES / MIB} MiB`) ||
        (this.turnBytes > MAX_TURN_BYTES && `over ${MAX_TURN_BYTES / MIB} MiB in one turn`);
      // One chunk for each round of the event loop, so that a flood leaves room for a cancel.
      stdout.pause();
      if (excess) this.listeners.broken(`stopped for flooding: it wrote ${excess}`);
      else setImmediate(() => stdout.resume());
    });
    stdout.once("end", () => take(unfinished));
  }
}

function parseMessage(line: string): AnyMessage | undefined {
  if (!/^\s*\{/.test(line)) return undefined;
  try {
    const message = JSON.parse(line.trim());
    return message.jsonrpc === "2.0" ? message : undefined;
  } catch {
    return undefined;
  }
}
