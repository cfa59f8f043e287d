import { randomUUID } from "node:crypto";
import { ValidationError } from "@orpc/contract";
import * as z from "zod";
import { messageOf } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import { audit } from "../../state/audit.ts";

export interface AuditedCall {
  /** Throws when the log cannot be written: a command that cannot be recorded does not run. */
  start(): void;
  end(error?: unknown): void;
}

const MAX_VALUE_LENGTH = 500;

/** Records a request that its contract turned away before any handler saw it. Nothing says what its values hold. */
export function auditInvalidInput(link: string, procedure: string, error: unknown, log: Log): void {
  if (!(error instanceof Error && error.cause instanceof ValidationError)) return;
  auditedCall(link, procedure, {}, log).end(`The request is not valid:\n${z.prettifyError(error.cause)}`);
}

/** The audit log's record of one call by a link. */
export function auditedCall(
  link: string,
  tool: string,
  input: unknown,
  log: Log,
  unlogged: string[] = [],
): AuditedCall {
  const hidden = new Set(unlogged);
  const brief = (key: string, value: unknown): unknown => {
    if (hidden.has(key)) return `(${typeof value === "string" ? `${value.length} characters` : "not logged"})`;
    return typeof value === "string" ? value.slice(0, MAX_VALUE_LENGTH) : value;
  };
  const entry = { link, tool, detail: JSON.stringify(input ?? {}, brief) };
  let call: string | undefined;
  return {
    start() {
      call = randomUUID();
      try {
        audit({ ...entry, ok: true, call, unfinished: true });
      } catch (error) {
        throw new Error(
          `Refused: the audit log on this machine cannot be written (${messageOf(error)}). Its owner must free space or mend that file.`,
        );
      }
    },
    end(error) {
      try {
        audit({ ...entry, ok: error === undefined, call, error: error === undefined ? undefined : messageOf(error) });
      } catch (failure) {
        log.error(`the audit log cannot be written: ${messageOf(failure)}`);
      }
    },
  };
}
