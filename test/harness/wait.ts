import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Waits for a truthy answer. A probe that throws is asked again, and its last error is shown when time runs out. */
export async function until<T>(
  probe: () => T | Promise<T>,
  what = String(probe),
  timeoutMs = 30_000,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  let cause;
  do {
    try {
      const answer = await probe();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    await sleep(10);
  } while (Date.now() < deadline);
  throw new Error(`Timed out waiting for ${what}`, { cause });
}

/** Where a program is, or `undefined`. A test that needs it says so in its name and uses `skipIf`. */
export function findProgram(name: string): string | undefined {
  try {
    return execFileSync("sh", ["-c", 'PATH="$PATH:/usr/sbin" command -v "$0"', name]).toString().trim();
  } catch {
    return undefined;
  }
}
