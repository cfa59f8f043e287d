import { constants } from "node:os";
import { sleep } from "../../../platform/time.ts";
import type { Ending } from "../../../protocol/api/sessions.ts";

const SHUTDOWN_MS = { afterExit: 200, afterSignal: 2000 };

/**
 * How a program ended, once `cleanup` is done. A shutdown may signal the program before its holder, so an exit counts
 * only when the holder outlives it by a moment.
 */
export async function endingOf(code: number, signal: number, cleanup: Promise<void>): Promise<Omit<Ending, "at">> {
  await Promise.all([cleanup, sleep(signal || code > 128 ? SHUTDOWN_MS.afterSignal : SHUTDOWN_MS.afterExit)]);
  const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `signal ${signal}`;
  return signal ? { reason: `killed by ${name}`, code: 128 + signal } : { reason: `exited with code ${code}`, code };
}
