import { implement, ORPCError } from "@orpc/server";
import * as z from "zod";
import { messageOf } from "../../platform/errors.ts";
import { hubContract } from "../../protocol/api/contract.ts";
import { accessOf } from "../../protocol/api/methods.ts";
import { type Credential, isValid } from "./credentials.ts";
import { isLocalClient } from "./http/gate.ts";
import { credentialOf, type HubRequest } from "./http/route.ts";

export interface Caller {
  credential: Credential;
  /** Whether the caller is a program on the hub's own computer. */
  local: boolean;
}

export function callerOf(request: HubRequest): Caller {
  return { credential: credentialOf(request), local: isLocalClient(request.raw) };
}

/** Builds the API's procedures. Each call is checked against its contract's `access`, and fails in words. */
export const api = implement(hubContract)
  .$context<Caller>()
  .$config({ initialInputValidationIndex: 1 })
  .use(async ({ context: { credential }, procedure, path, next }) => {
    if (!isValid(credential) || !accessOf(path.join("."), procedure).includes(credential.kind)) {
      throw new ORPCError("FORBIDDEN", {
        message: `This token may not call ${path.join(".")}. Use one of the hub owner's.`,
      });
    }
    try {
      return await next();
    } catch (error) {
      throw inWords(error);
    }
  });

/** oRPC hides an ordinary error's message, and says of a bad input only that it is bad. */
function inWords(error: unknown): ORPCError<string, unknown> {
  if (!(error instanceof ORPCError)) return new ORPCError("BAD_REQUEST", { message: messageOf(error), cause: error });
  const issues = error.code === "BAD_REQUEST" ? error.data?.issues : undefined;
  return issues
    ? new ORPCError("BAD_REQUEST", { message: z.prettifyError({ issues }).replaceAll("✖ ", ""), data: error.data })
    : error;
}
