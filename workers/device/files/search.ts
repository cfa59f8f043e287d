import type { Piscina } from "piscina";
import { bundlePath } from "../../../platform/build.ts";
import { tunable } from "../../../platform/time.ts";
import type { Permissions } from "../../../state/permissions.ts";
import type { Query, SearchResult, SearchTask } from "./search.thread.ts";

const SEARCH_MS = tunable("TOWLINE_SEARCH_MS", 20_000);
/** More than the cores need, so that a stuck search does not hold up the next. */
const THREADS = 4;
const IDLE_MS = 10_000;

let pool: Promise<Piscina<SearchTask, SearchResult>> | undefined;

async function startPool(): Promise<Piscina<SearchTask, SearchResult>> {
  const { Piscina } = await import("piscina");
  const filename = bundlePath("workers/device/files/search.thread");
  return new Piscina({ filename, minThreads: 0, maxThreads: THREADS, idleTimeout: IDLE_MS, recordTiming: false });
}

/** Searches on another thread. It stops by itself in time; one that is stuck in its pattern is ended from here. */
export async function search(query: Query, { link, pushed }: Permissions, signal: AbortSignal): Promise<SearchResult> {
  pool ??= startPool();
  const threads = await pool;
  signal.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const stuck = setTimeout(abort, SEARCH_MS * 1.25);
  signal.addEventListener("abort", abort);
  try {
    return await threads.run({ ...query, link, pushed, forMs: SEARCH_MS }, { signal: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted || signal.aborted) throw error;
    throw new Error(
      `The search was stopped after ${Math.ceil(SEARCH_MS / 1000)} s without an answer. A pattern with nested repeats, such as (a+)+, can take for ever: simplify it, or set literal.`,
    );
  } finally {
    clearTimeout(stuck);
    signal.removeEventListener("abort", abort);
  }
}
