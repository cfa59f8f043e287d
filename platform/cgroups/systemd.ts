// Cgroups that systemd makes. Each session's scope lies in a slice of its own, which carries the limits: a scope
// vanishes with its last process, and would take the count of memory kills with it.
import { existsSync } from "node:fs";
import path from "node:path";
import type { Backend, Keeper } from "./backend.ts";
import { type Amounts, CONTROLLERS, isUnified, RESOURCES, readControl, WEIGHT_PERCENT } from "./files.ts";

const HIERARCHY = "/sys/fs/cgroup";
const SHARED = "towline_sessions";
/** Never the PATH, which may lead through a folder that a confined program can write to. */
const RUNNERS = ["/usr/bin/systemd-run", "/bin/systemd-run", "/run/current-system/sw/bin/systemd-run"];
const ANSWER_MS = 20_000;

const manager = (): string => (process.getuid?.() === 0 ? "--system" : "--user");
const runtimeFolder = (): string => process.env.XDG_RUNTIME_DIR ?? `/run/user/${process.getuid?.()}`;

async function run([file = "", ...args]: string[]): Promise<string> {
  const { execa } = await import("execa");
  const env = { XDG_RUNTIME_DIR: runtimeFolder() };
  const result = await execa(file, args, { env, stdin: "ignore", timeout: ANSWER_MS, reject: false });
  if (result.failed) throw new Error(`${file} failed: ${result.stderr || result.shortMessage}`);
  return result.stdout;
}

function systemctl(...args: string[]): Promise<string> {
  return run(["systemctl", manager(), ...args]);
}

async function property(name: string, ...unit: string[]): Promise<string> {
  return systemctl("show", "--value", `--property=${name}`, ...unit);
}

export function isSystemdBooted(): boolean {
  return existsSync("/run/systemd/system");
}

/** A user's manager is given controllers only on the unified hierarchy, and there not always all of them. */
export async function systemdBackend(): Promise<Backend | undefined> {
  if (!isSystemdBooted() || !isUnified(HIERARCHY)) return undefined;
  const answers = await Promise.all([property("ControlGroup"), property("Version")]).catch(() => undefined);
  if (!answers) return undefined;
  const given = readControl(path.join(HIERARCHY, answers[0]), "cgroup.controllers").split(" ");
  const enforces = RESOURCES.filter((resource) => given.includes(CONTROLLERS[resource]));
  const version = Number(/\d+/.exec(answers[1])?.[0]);
  const runner = RUNNERS.find((file) => existsSync(file));
  if (enforces.length === 0 || !runner) return undefined;
  const enter: Backend["enter"] = ({ unit }) => [
    ...["/usr/bin/env", `XDG_RUNTIME_DIR=${runtimeFolder()}`, runner, manager()],
    ...["--scope", "--quiet", "--collect", `--slice=${unit}`, "--description=Towline session"],
    // From these versions on, one killed child would stop the whole scope, and a `$` in an argument may be expanded.
    ...(version >= 253 ? ["--property=OOMPolicy=continue"] : []),
    ...(version >= 254 ? ["--expand-environment=no"] : []),
    "--",
  ];
  // Every session would go through a scope, so a manager that cannot make one must not be chosen.
  const trial = await run([...enter({ unit: `${SHARED}.slice`, folders: {} }), "/bin/sh", "-c", ":"]).catch(
    () => undefined,
  );
  if (trial === undefined) return undefined;
  return {
    name: "systemd",
    enforces,
    async create(id) {
      const unit = `${SHARED}-${id}.slice`;
      await systemctl("start", unit);
      await systemctl("set-property", "--runtime", `${SHARED}.slice`, `CPUWeight=${WEIGHT_PERCENT}`);
      const group = await property("ControlGroup", unit);
      if (!group.endsWith(unit)) throw new Error(`systemd gave ${unit} no cgroup`);
      return { unit, folders: Object.fromEntries(enforces.map((resource) => [resource, path.join(HIERARCHY, group)])) };
    },
    enter,
  };
}

function sliceProperties({ memory, cpus, processes }: Amounts): string[] {
  return [
    "MemoryAccounting=yes",
    `MemoryMax=${memory ?? "infinity"}`,
    `MemorySwapMax=${memory ? 0 : "infinity"}`,
    `CPUQuota=${cpus ? `${Math.round(cpus * 100)}%` : ""}`,
    `TasksMax=${processes ?? "infinity"}`,
  ];
}

export const systemdKeeper: Keeper = {
  async limit({ unit = "" }, amounts) {
    await systemctl("set-property", "--runtime", unit, ...sliceProperties(amounts));
  },
  async remove({ unit = "", folders }) {
    // Stopping a slice kills what is in it, which may be an agent that was restarted from the session.
    if (Object.values(folders).some((folder) => readControl(folder, "cgroup.events").includes("populated 1")))
      return false;
    await systemctl("stop", unit);
    await systemctl("revert", unit);
    return true;
  },
};
