/**
 * Runs `work` one at a time. Calls that come during a run share one further run, and each call's promise settles
 * with a run that began after it.
 */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let last: Promise<void> = Promise.resolve();
  let queued: Promise<void> | undefined;
  return () => {
    if (queued) return queued;
    const begin = (): Promise<void> => {
      queued = undefined;
      return work();
    };
    last = last.then(begin, begin);
    queued = last;
    return last;
  };
}
