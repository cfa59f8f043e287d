import { tunable } from "../platform/time.ts";

/** A tunnel may take several seconds to carry its first byte; one that has not opened by now never will. */
export const OPEN_MS = tunable("TOWLINE_DIAL_MS", 10_000);

/** Runs network work with a signal that ends it when the time is up or the caller has given up. */
export async function within<T>(
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, ms);
  outer?.addEventListener("abort", abort);
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted && !outer?.aborted ? new Error(`no answer within ${ms / 1000} s`) : error;
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", abort);
  }
}
