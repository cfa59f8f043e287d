import lockfile from "proper-lockfile";
import { codeOf } from "./errors.ts";

/** A holder that died is waited out for this long; sections under a lock take milliseconds. */
const STALE_MS = 5000;

/** Runs a short section while no other process runs one for the same file. */
export async function withLock<T>(file: string, section: () => T | Promise<T>): Promise<T> {
  const release = await lockfile
    .lock(file, {
      realpath: false,
      stale: STALE_MS,
      retries: { retries: 300, minTimeout: 5, maxTimeout: 50, randomize: true },
      // A holder that slept past the limit has nothing to undo: each section ends in one atomic step.
      onCompromised: () => {},
    })
    .catch((error: unknown) => {
      if (codeOf(error) !== "ELOCKED") throw error;
      throw new Error(`Another Towline process keeps ${file} locked. Try again, or run: towline restart`);
    });
  try {
    return await section();
  } finally {
    await release().catch(() => {});
  }
}
