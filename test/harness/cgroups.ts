import { execFileSync } from "node:child_process";
import { accessSync, constants, mkdtempSync, readdirSync, rmdirSync } from "node:fs";
import path from "node:path";
import { ownCgroups } from "../../platform/cgroups/direct.ts";
import { CONTROLLERS, isUnified, RESOURCES, readControl, writeControl } from "../../platform/cgroups/files.ts";
import type { Computer } from "./computer.ts";
import { until } from "./wait.ts";
import type { World } from "./world.ts";

/** Whether cgroups with all three controllers can be made beneath those that the tests run in. */
export const hasCgroups = RESOURCES.every((resource) => {
  const folder = ownCgroups()[resource];
  try {
    accessSync(folder, constants.W_OK);
    return (
      !isUnified(folder) || readControl(folder, "cgroup.subtree_control").split(" ").includes(CONTROLLERS[resource])
    );
  } catch {
    return false;
  }
});

/** Gives a computer's user cgroups of their own, and the function that starts the agent in them. */
export function delegateCgroups(world: World, computer: Computer) {
  const folders = [...new Set(Object.values(ownCgroups()))].map((own) => mkdtempSync(path.join(own, "towline-test-")));
  if (computer.user.uid) execFileSync("chown", ["-R", String(computer.user.uid), ...folders]);
  world.defer(async () => {
    await computer.powerOff();
    for (const folder of folders) await until(() => removeTree(folder));
  });
  async function startAgent(): Promise<void> {
    const held = ["-c", 'read -r _; exec "$@"', "sh", process.execPath, computer.cli, "run"];
    const run = computer.spawn("sh", held, { env: { TOWLINE_CGROUPS: undefined } });
    for (const folder of folders) writeControl(folder, "cgroup.procs", run.pid);
    run.stdin.end("\n");
    const { code, stderr } = await run.ended;
    if (code !== 0) throw new Error(stderr);
  }
  return { folders, startAgent };
}

function removeTree(folder: string): true {
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeTree(path.join(folder, entry.name));
  rmdirSync(folder);
  return true;
}
