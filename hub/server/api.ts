import { implement, ORPCError } from "@orpc/server";
import * as z from "zod";
import { messageOf } from "../../platform/errors.ts";
import { SHARED_SESSION_METHODS } from "../../protocol/api/access.ts";
import { hubContract } from "../../protocol/api/contract.ts";
import { accessOf } from "../../protocol/api/methods.ts";
import { type Credential, isSharedSession, isValid } from "./credentials.ts";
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
    if (!mayCall(credential, path.join("."), procedure)) {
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

function mayCall(credential: Credential, method: string, procedure: Parameters<typeof accessOf>[1]): boolean {
  if (isSharedSession(credential) && !SHARED_SESSION_METHODS.includes(method)) return false;
  return isValid(credential) && accessOf(method, procedure).includes(credential.kind);
}

/** oRPC hides an ordinary error's message, and says of a bad input only that it is bad. */
function inWords(error: unknown): ORPCError<string, unknown> {
  if (!(error instanceof ORPCError)) return new ORPCError("BAD_REQUEST", { message: messageOf(error), cause: error });
  const issues = error.code === "BAD_REQUEST" ? error.data?.issues : undefined;
  return issues
    ? new ORPCError("BAD_REQUEST", { message: z.prettifyError({ issues }).replaceAll("✖ ", ""), data: error.data })
    : error;
}
