const MINUTE = 60_000;

/**
 * How long to wait before the next dial, from how long this outage has been waited out so far. A restart is caught
 * within a moment, a short outage within two seconds, and a hub that is gone costs two dials a minute. The jitter
 * spreads the machines of one hub.
 */
export function redialDelay(waitedMs: number, random: number = Math.random()): number {
  const cap = waitedMs < MINUTE ? 1200 : waitedMs < 10 * MINUTE ? 4000 : 30_000;
  return Math.min(cap, 50 + waitedMs / 6) * (0.5 + random / 2);
}
