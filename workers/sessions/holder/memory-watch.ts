import { memoryKills, readAmounts } from "../../../platform/cgroups/files.ts";
import type { Ending } from "../../../protocol/api/sessions.ts";

type Exit = Omit<Ending, "at">;

const LOOK_MS = 5000;
const KILLED = 137;

/**
 * Makes the function that says so when the program has just failed for lack of memory. The kernel only counts its
 * kills, so looking now and then tells one that ended the program from one of long ago.
 */
export function watchMemory(folder: string | undefined): (exit: Exit) => Exit {
  if (folder === undefined) return (exit) => exit;
  let kills = memoryKills(folder);
  let lastKill = Number.NEGATIVE_INFINITY;
  const look = (): void => {
    const before = kills;
    kills = memoryKills(folder);
    if (kills > before) lastKill = performance.now();
  };
  setInterval(look, LOOK_MS).unref();
  return (exit) => {
    look();
    if (!exit.code || performance.now() - lastKill > 2 * LOOK_MS) return exit;
    const { memory } = readAmounts({ memory: folder });
    const killed = `killed: out of memory${memory ? ` under its cap of ${Math.round(memory / 2 ** 20)}M` : ""}`;
    return { ...exit, reason: exit.code === KILLED ? killed : `${exit.reason} after a process was ${killed}` };
  };
}
