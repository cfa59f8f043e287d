import type { InferContractRouterInputs } from "@orpc/contract";
import { ORPCError } from "@orpc/server";
import type { WebSocket } from "ws";
import { messageOf } from "../../../platform/errors.ts";
import { INTERRUPTED, LINE_OPTIONS, MOVE_LINE_ROUTE, type moveHostContract } from "../../../protocol/move-contract.ts";
import { Limiter } from "../../../replica/limiter.ts";
import type { SessionLink } from "../session-link.ts";
import type { Permit } from "./repository.ts";

export type Asked = InferContractRouterInputs<typeof moveHostContract>;

export const interrupted = (cause: unknown): Error => new ORPCError(INTERRUPTED, { message: messageOf(cause) });

/** This machine's end of a line that the hub has made ready. */
export function dialLine(link: SessionLink, line: string): Promise<WebSocket> {
  // A mask guards proxies on the way. With none, a mask of zeros saves copying every byte.
  const generateMask = link.isRemote ? undefined : (mask: Buffer) => void mask.fill(0);
  return link
    .dial(MOVE_LINE_ROUTE.replace(":line", line), { ...LINE_OPTIONS, generateMask })
    .catch((error: unknown) => Promise.reject(interrupted(error)));
}

/** The ceiling and the grant are read anew for every path. */
export function permitOf(link: SessionLink): Permit {
  return (file) => link.allowed().resolve(file);
}

const turns = new Map<string, { limiter: Limiter; waiting: number }>();

/** Runs the steps that concern one session one after another, however often a hub that lost its answer asks. */
export async function inTurn<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
  const turn = turns.get(id) ?? { limiter: new Limiter(1), waiting: 0 };
  turns.set(id, turn);
  turn.waiting++;
  try {
    return await turn.limiter.run(work);
  } finally {
    if (--turn.waiting === 0) turns.delete(id);
  }
}
