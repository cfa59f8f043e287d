import { randomBytes } from "node:crypto";
import type { WebSocket } from "ws";
import { LINE_OPTIONS, MOVE_LINE_ROUTE } from "../../../protocol/move-contract.ts";
import { releaseData } from "../../../replica/buffers.ts";
import { isLocalClient } from "../http/gate.ts";
import { credentialOf, HttpError, type HubRequest, type SocketRoute } from "../http/route.ts";

/** What one direction may hold in the hub before its sender is paused. */
const BUFFERED_BYTES = 4 * 1024 * 1024;

interface End {
  socket: WebSocket;
  compress: boolean;
}

/** Joins two machines for one pass of a move. The source dials first, and only answers. The hub stores nothing of it. */
export class Lines {
  private readonly open = new Map<string, { machines: string[]; ends: End[] }>();

  readonly route: SocketRoute = {
    path: MOVE_LINE_ROUTE,
    access: ["machine"],
    options: LINE_OPTIONS,
    check: (request) => this.endsFor(request),
    accept: (socket, request) => {
      const ends = this.endsFor(request);
      const [own, [other]] = [{ socket, compress: !isLocalClient(request.raw) }, ends];
      ends.push(own);
      if (!other) return;
      forward(own, other);
      forward(other, own);
      if (other.socket.readyState !== socket.OPEN) socket.terminate();
    },
  };

  async use<Result>(from: string, to: string, work: (line: string) => Promise<Result>): Promise<Result> {
    const [line, ends] = [randomBytes(16).toString("hex"), [] as End[]];
    this.open.set(line, { machines: [from, to], ends });
    try {
      return await work(line);
    } finally {
      this.open.delete(line);
      for (const { socket } of ends) socket.terminate();
    }
  }

  private endsFor(request: HubRequest): End[] {
    const line = this.open.get(request.params.line ?? "");
    if (!line || line.machines[line.ends.length] !== credentialOf(request).name)
      throw new HttpError(404, "No move waits for this machine on that line.");
    return line.ends;
  }
}

function forward({ socket: from }: End, { socket: to, compress }: End): void {
  from.on("message", (data: Buffer, binary) => {
    to.send(data, { binary, compress }, () => {
      releaseData({ data });
      if (from.isPaused && to.bufferedAmount < BUFFERED_BYTES) from.resume();
    });
    if (to.bufferedAmount >= BUFFERED_BYTES) from.pause();
  });
  from.once("close", () => to.terminate());
}
