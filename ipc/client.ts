import { existsSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { wrap } from "comlink";
import { codeOf } from "../platform/errors.ts";
import { DeadlineError, withDeadline } from "../platform/time.ts";
import { checkSocketFolder, socketPath } from "./address.ts";
import { socketEndpoint } from "./endpoint.ts";
import type { Services } from "./services.ts";

/** An interface as its callers see it: every method answers with a promise. Arguments and results are JSON. */
export type Remote<Api> = {
  [Method in keyof Api]: Api[Method] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export interface Client<Api> {
  api: Remote<Api>;
  /** Settles when the connection ends, which for a caller that has not closed it means that the process is gone. */
  closed: Promise<void>;
  close(): void;
}

/** Connects to a socket, or gives `undefined` when no process listens there. */
export function dialSocket(name: string): Promise<Socket | undefined> {
  // A failed connect costs far more than a look, and `status` would make several.
  if (process.platform !== "win32" && !existsSync(socketPath(name))) return Promise.resolve(undefined);
  checkSocketFolder();
  return new Promise((resolve, reject) => {
    const socket = connect(socketPath(name), () => resolve(socket));
    socket.once("error", (error) => {
      if (["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes(codeOf(error) ?? "")) resolve(undefined);
      // The queue of a frozen process fills with everyone who has asked it something since.
      else reject(codeOf(error) === "EAGAIN" ? new DeadlineError(noAnswer(name)) : error);
    });
  });
}

/** Whether a process has that name, even a frozen one. */
export async function isListening(name: string): Promise<boolean> {
  try {
    return (await dialSocket(name))?.destroy() !== undefined;
  } catch (error) {
    if (error instanceof DeadlineError) return true;
    throw error;
  }
}

function noAnswer(name: string): string {
  return `The ${name} process does not answer. Run: towline restart`;
}

export async function connectTo<Name extends keyof Services>(name: Name): Promise<Client<Services[Name]> | undefined> {
  const socket = await dialSocket(name);
  if (!socket) return undefined;
  return {
    api: wrap(socketEndpoint(socket, name)) as unknown as Remote<Services[Name]>,
    closed: new Promise((resolve) => socket.once("close", () => resolve())),
    close: () => socket.destroy(),
  };
}

/** Makes calls on a connection of their own. Gives `undefined` when the process is not running. */
export async function ask<Name extends keyof Services, Result>(
  name: Name,
  calls: (api: Remote<Services[Name]>) => Promise<Result>,
  deadlineMs = 10_000,
): Promise<Result | undefined> {
  const client = await connectTo(name);
  if (!client) return undefined;
  try {
    const answer = calls(client.api);
    if (deadlineMs === Number.POSITIVE_INFINITY) return await answer;
    return await withDeadline(answer, deadlineMs, noAnswer(name));
  } finally {
    client.close();
  }
}
