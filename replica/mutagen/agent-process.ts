import { spawn } from "node:child_process";
import { noteGroup } from "../../platform/process-group.ts";
import type { Ends } from "./relay.ts";

/** Each scan builds the whole tree anew, so Go is told to collect garbage half as often as by default. */
export const GO_SETTINGS = { GOGC: "200" };

export interface AgentProcess {
  executable: string;
  mode: "synchronizer" | "forwarder";
  dataFolder: string;
  /** The worker that answers for it. */
  owner?: string;
}

/** Runs Mutagen's agent on this computer for as long as `use` takes. */
export async function withAgent(agent: AgentProcess, use: (ends: Ends) => Promise<void>): Promise<void> {
  const { executable, mode, dataFolder, owner } = agent;
  const env = { ...process.env, ...GO_SETTINGS, MUTAGEN_DATA_DIRECTORY: dataFolder };
  const child = spawn(executable, [mode, "--log-level=disabled"], {
    env,
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const unnote = owner && child.pid ? noteGroup(owner, child.pid) : undefined;
  const ended = new Promise<void>((resolve, reject) => child.once("exit", () => resolve()).on("error", reject));
  child.stdin.on("error", () => {});
  try {
    await Promise.race([use({ from: child.stdout, to: child.stdin }), ended]);
  } finally {
    child.kill();
    await ended.finally(unnote);
  }
}
