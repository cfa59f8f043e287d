// Finds all that a session has started, however it detached. A process belongs to a session by its ancestry, by a
// variable in its environment, or by a resource limit that nothing uses, which also survives `env -i` and the
// daemons that overwrite their environment.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { claimedNames, pidfilePath } from "../../ipc/pidfile.ts";
import { statePath } from "../../platform/paths.ts";
import { signalGroup } from "../../platform/process-group.ts";
import { isAlive, processStat, signalProcess } from "../../platform/processes.ts";
import { sha256 } from "../../platform/secrets.ts";
import { pollFor, tunable } from "../../platform/time.ts";
import { holderName } from "./holder-protocol.ts";

export const SESSION_VARIABLE = "TOWLINE_SESSION";
export const MARK_VARIABLE = "TOWLINE_MARK";
export const STOP_GRACE_MS = tunable("TOWLINE_SESSION_GRACE_MS", 3000);
const KILL_MS = 2000;

interface Found {
  parent: number;
  marked(): boolean;
}

/** A session that moves between two state folders of one computer keeps its id, so the id alone marks too much. */
export const markOf = (id: string): string => sha256(`${statePath()}\0${id}`).slice(0, 12);

/** Linux has not enforced its limit on file locks since 2.4. */
const lockLimitOf = (mark: string): number => 2 ** 48 + Number.parseInt(mark, 16);

/** The session that this process is the holder of. */
let held: string | undefined;

/** Marks this process, and so whatever it starts from now on. */
export function markOwnProcess(id: string): void {
  held = id;
  if (process.platform !== "linux") return;
  try {
    execFileSync("prlimit", ["--pid", String(process.pid), `--locks=${lockLimitOf(markOf(id))}:`], { stdio: "ignore" });
  } catch {
    // Without util-linux, ancestry and the environment still tell.
  }
}

/** Hangs up on a session's processes, and kills those that stay. Windows can only go by `program`, while that runs. */
export async function endDescendants(id: string, program?: number): Promise<void> {
  if (process.platform === "win32") return program === undefined ? undefined : signalGroup(program, "SIGKILL");
  const asked = membersOf(id);
  for (const pid of asked) for (const signal of ["SIGHUP", "SIGTERM", "SIGCONT"] as const) signalProcess(pid, signal);
  await pollFor(() => !asked.some(isAlive), STOP_GRACE_MS);
  let orphans = asked.filter(isAlive);
  await pollFor(() => {
    const killed = [...orphans, ...membersOf(id)].filter((pid) => signalProcess(pid, "SIGKILL"));
    orphans = [];
    return killed.length === 0;
  }, KILL_MS);
}

/** An agent that was restarted from inside a session carries its marks, and is not part of it. */
function membersOf(id: string): number[] {
  const table = process.platform === "linux" ? readProc(markOf(id)) : readPs(markOf(id));
  const others = ["supervisor", ...claimedNames()].filter((name) => name !== "hub" && name !== holderName(id));
  const verdicts = new Map(others.map((name) => [Number.parseInt(readOrNothing(pidfilePath(name)), 10), "spared"]));
  verdicts.set(process.pid, held === id ? "member" : "spared");
  const judge = (pid: number): string => {
    const found = table.get(pid);
    if (!found || verdicts.has(pid)) return verdicts.get(pid) ?? "stranger";
    verdicts.set(pid, "stranger");
    const inherited = judge(found.parent);
    const verdict = inherited === "stranger" && found.marked() ? "member" : inherited;
    verdicts.set(pid, verdict);
    return verdict;
  };
  return [...table.keys()].filter((pid) => pid !== process.pid && judge(pid) === "member");
}

function readProc(mark: string): Map<number, Found> {
  const table = new Map<number, Found>();
  for (const pid of readdirSync("/proc").map(Number)) {
    const stat = pid > 1 ? processStat(pid) : undefined;
    if (!stat || stat.state === "Z") continue;
    const marked = (): boolean =>
      readOrNothing(`/proc/${pid}/limits`).includes(` ${lockLimitOf(mark)} `) ||
      `\0${readOrNothing(`/proc/${pid}/environ`)}`.includes(`\0${MARK_VARIABLE}=${mark}\0`);
    table.set(pid, { parent: stat.parent, marked });
  }
  return table;
}

function readPs(mark: string): Map<number, Found> {
  const listing = execFileSync("/bin/ps", ["-axEww", "-o", "pid=,ppid=,state=,command="], { maxBuffer: 2 ** 28 });
  const table = new Map<number, Found>();
  for (const [, pid, parent, rest = ""] of listing.toString().matchAll(/^ *(\d+) +(\d+) +([^Z ].*)$/gm))
    table.set(Number(pid), { parent: Number(parent), marked: () => rest.includes(` ${MARK_VARIABLE}=${mark}`) });
  return table;
}

/** A process may end, or be another user's, at any moment. */
function readOrNothing(file: string): string {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return "";
  }
}
