import { tunable } from "../../../platform/time.ts";
import type { HostFacts } from "../../../protocol/host-contract.ts";
import type { Sandbox } from "../../../protocol/sandbox-fleet.ts";
import { MissingProgram, runProgram } from "../commands/program.ts";
import { type OnLine, runLines } from "../commands/run-lines.ts";
import { CONTAINER_PREFIX, parseSandboxes, parseShares, powerCommands } from "./containers.ts";

export type Engine = NonNullable<HostFacts["engine"]>;

const ASK_MS = tunable("TOWLINE_DOCKER_MS", 20_000);
const POWER_MS = 120_000;
const AS_JSON = ["--format", "{{json .}}"];

async function docker(args: string[], timeoutMs = ASK_MS): Promise<string> {
  try {
    return await runProgram("docker", args, { timeoutMs });
  } catch (error) {
    if (!(error instanceof MissingProgram)) throw error;
    throw new Error("This computer has no docker on its login PATH, so it runs no sandboxes. Install Docker first.");
  }
}

export async function listContainers(): Promise<Sandbox[]> {
  return parseSandboxes(await docker(["ps", "-a", "--filter", `name=^${CONTAINER_PREFIX}`, ...AS_JSON]));
}

/** With each one's share of the machine. */
export async function listSandboxes(): Promise<Sandbox[]> {
  const sandboxes = await listContainers();
  if (sandboxes.length === 0) return [];
  // An update replaces a container, which may be gone by now. The list is still true without the shares.
  const inspection = docker(["container", "inspect", ...AS_JSON, ...sandboxes.map(({ container }) => container)]);
  const shares = parseShares(await inspection.catch(() => ""));
  return sandboxes.map((sandbox) => ({ ...sandbox, resources: shares.get(sandbox.container) }));
}

export async function findSandbox(slug: string): Promise<Sandbox> {
  const sandboxes = await listContainers();
  const found = sandboxes.find((sandbox) => sandbox.slug === slug);
  if (found) return found;
  const known = sandboxes.map((sandbox) => sandbox.slug).join(", ") || "none";
  throw new Error(`No sandbox on this computer is called "${slug}". It has: ${known}.`);
}

export async function power(op: Parameters<typeof powerCommands>[0], sandbox: Sandbox): Promise<void> {
  for (const args of powerCommands(op, sandbox)) await docker(args, POWER_MS);
}

export function tailLog({ container }: Sandbox, lines: number, onLine: OnLine): Promise<void> {
  return runLines({ file: "docker", args: ["logs", "--tail", String(lines), container], timeoutMs: ASK_MS }, onLine);
}

/** What containers can have. Under Docker Desktop that is its virtual machine, not this computer. */
export async function engineSize(): Promise<Engine | undefined> {
  const answer = await docker(["info", "--format", "{{.MemTotal}} {{.NCPU}}"]);
  const [memoryBytes = 0, cpus = 0] = answer.split(" ").map(Number);
  return memoryBytes > 0 && cpus > 0 ? { memoryBytes, cpus } : undefined;
}
