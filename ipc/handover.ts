import { isAlive, signalProcess } from "../platform/processes.ts";
import { pollFor } from "../platform/time.ts";

const DEATH_MS = 2000;

/** Ends a process with no chance to stop its children, which is how a supervisor leaves its workers to the next. */
export async function killProcess(pid: number): Promise<void> {
  signalProcess(pid, "SIGKILL");
  await pollFor(() => !isAlive(pid), DEATH_MS, 2);
}
