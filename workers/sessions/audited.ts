import { ORPCError } from "@orpc/server";
import { messageOf } from "../../platform/errors.ts";
import { INTERRUPTED } from "../../protocol/move-contract.ts";
import { audit } from "../../state/audit.ts";
import type { SessionLink } from "./session-link.ts";

export async function audited<Result>(
  link: SessionLink,
  tool: string,
  detail: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const entry = { link: link.id, tool, detail, call: crypto.randomUUID() };
  try {
    audit({ ...entry, ok: true, unfinished: true });
    const result = await work().catch((error: unknown) => {
      audit({ ...entry, ok: false, error: messageOf(error) });
      throw error;
    });
    audit({ ...entry, ok: true });
    return result;
  } catch (error) {
    throw error instanceof ORPCError && error.code === INTERRUPTED
      ? error
      : new ORPCError("BAD_REQUEST", { message: messageOf(error) });
  }
}
