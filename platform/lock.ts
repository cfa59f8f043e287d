import lockfile from "proper-lockfile";
import { codeOf } from "./errors.ts";
import { pollFor } from "./time.ts";

/** A holder that died is waited out for this long; sections under a lock take milliseconds. */
const STALE_MS = 5000;

/** Runs a short section while no other process runs one for the same file. */
export async function withLock<T>(file: string, section: () => T | Promise<T>): Promise<T> {
  // A holder that slept past the limit has nothing to undo: each section ends in one atomic step.
  const options = { realpath: false, stale: STALE_MS, onCompromised: () => {} };
  const attempt = (): Promise<(() => Promise<void>) | undefined> =>
    lockfile.lock(file, options).catch((error: unknown) => {
      // Windows refuses a lock that is just being removed.
      if (codeOf(error) === "ELOCKED" || (process.platform === "win32" && codeOf(error) === "EPERM")) return undefined;
      throw error;
    });
  const release = await pollFor(attempt, 3 * STALE_MS);
  if (!release) throw new Error(`Another Towline process keeps ${file} locked. Try again, or run: towline restart`);
  try {
    return await section();
  } finally {
    await release().catch(() => {});
  }
}
