// Downloads each running sandbox's next update ahead of time, so that applying it is a short restart.
import { messageOf } from "../../../platform/errors.ts";
import type { Log } from "../../../platform/log.ts";
import { sleep, tunable } from "../../../platform/time.ts";
import { deviceState } from "../../../state/device.ts";
import { isClaimed, withClaim } from "./claims.ts";
import { listContainers } from "./docker.ts";
import { runIc } from "./ic.ts";

const FIRST_MS = tunable("TOWLINE_PREPARE_FIRST_MS", 5 * 60_000);
const EVERY_MS = tunable("TOWLINE_PREPARE_EVERY_MS", 6 * 3_600_000);
/** Spreads the machines of one office over half an hour. */
const JITTER_MS = EVERY_MS / 12;
const MAX_SKIPPED_ROUNDS = 8;

/** For each sandbox whose last try failed: how many rounds that cost it, and how many of them are left. */
export type Setbacks = Map<string, { rounds: number; left: number }>;

/** Starts the schedule. The result stops it, and any download that it has begun. */
export function startAutoPrepare(log: Log): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  const setbacks: Setbacks = new Map();
  void (async () => {
    for (await sleep(FIRST_MS, signal); !signal.aborted; await sleep(EVERY_MS + Math.random() * JITTER_MS, signal)) {
      await prepareRound(setbacks, log, signal).catch((error: unknown) =>
        log.info(`no sandbox update was prepared: ${messageOf(error)}`),
      );
    }
  })();
  return () => stopped.abort();
}

/** A computer whose hubs have nothing to do with sandboxes is not searched for any. */
function isWanted(): boolean {
  const { prepareUpdates, links } = deviceState.read().state;
  return prepareUpdates && links.some((it) => !it.disabled && (!it.towline || it.ceiling.scopes.includes("sandboxes")));
}

export async function prepareRound(setbacks: Setbacks, log: Pick<Log, "warn">, signal: AbortSignal): Promise<void> {
  for (const { slug, running } of isWanted() ? await listContainers() : []) {
    if (signal.aborted || !isWanted()) return;
    if (!running || slug.startsWith("runner-") || isClaimed(slug)) continue;
    const setback = setbacks.get(slug);
    if (setback && setback.left-- > 0) continue;
    const download = new AbortController();
    const stop = (): void => download.abort();
    signal.addEventListener("abort", stop);
    try {
      const args = ["sandbox", "prepare", slug, "--auto"];
      await withClaim(slug, { op: "prepare", stop }, () => runIc(args, () => {}, download.signal));
      setbacks.delete(slug);
    } catch (error) {
      if (download.signal.aborted) continue;
      const rounds = Math.min(setback ? setback.rounds * 2 : 1, MAX_SKIPPED_ROUNDS);
      setbacks.set(slug, { rounds, left: rounds });
      log.warn(`the next update of sandbox ${slug} could not be prepared: ${messageOf(error)}`);
    } finally {
      signal.removeEventListener("abort", stop);
    }
  }
}
