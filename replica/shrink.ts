const BURST_JOBS = 64;
const CALM_MS = 10_000;

let jobs = 0;
let calm: NodeJS.Timeout | undefined;

/**
 * Counts a job, and gives the heap's spare room back once a burst of them is over. An idle process allocates too
 * little for V8 to do so by itself, and only the inspector's collection shrinks the young generation. No port opens.
 */
export function shrinkAfterBurst(): void {
  jobs++;
  calm ??= setTimeout(() => {
    if (jobs < BURST_JOBS) return;
    jobs = 0;
    collect().catch(() => {});
  }, CALM_MS).unref();
  calm.refresh();
}

async function collect(): Promise<void> {
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // The answer comes from inside the inspector, which must have returned before it is left.
  setImmediate(() => session.disconnect());
}
