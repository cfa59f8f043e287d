import type { Client, ClientChannel } from "ssh2";
import { readBounded } from "../../../platform/streams.ts";
import { withDeadline } from "../../../platform/time.ts";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
const MAX_COMPLAINT_LENGTH = 1000;
const COMMAND_MS = 600_000;

export interface RemoteCommand {
  channel: ClientChannel;
  /** Settles when the command or the connection has ended: with why, unless it succeeded. */
  failure: Promise<string | undefined>;
}

export function startCommand(client: Client, command: string): Promise<RemoteCommand> {
  return new Promise((resolve, reject) => {
    client.exec(command, (error, channel) => {
      if (error) return reject(error);
      let complaint = "";
      channel.on("error", () => {});
      channel.stderr.on("data", (chunk: Buffer) => {
        complaint = (complaint + chunk).slice(-MAX_COMPLAINT_LENGTH);
      });
      const failure = new Promise<string | undefined>((settle) =>
        channel.once("close", (code?: number) =>
          settle(code === 0 ? undefined : complaint.trim() || "it was cut short"),
        ),
      );
      resolve({ channel, failure });
    });
  });
}

/** Runs a command, which must succeed, and gives its output. */
export async function commandOutput(client: Client, command: string, input?: string | Buffer): Promise<Buffer> {
  const { channel, failure } = await startCommand(client, command);
  channel.end(input);
  try {
    const results = Promise.all([readBounded(channel, MAX_OUTPUT_BYTES), failure]);
    const [output, complaint] = await withDeadline(results, COMMAND_MS, "the workspace did not answer");
    if (complaint !== undefined || !output) throw new Error(complaint ?? "the workspace's answer is too long");
    return output;
  } finally {
    channel.close();
  }
}

/** A path of an intentic sandbox. `TOWLINE_SANDBOX_ROOT` stands for `/` in one that is laid out under a folder. */
export function sandboxPath(path: string): string {
  return (process.env.TOWLINE_SANDBOX_ROOT ?? "") + path;
}
