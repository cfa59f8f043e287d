// Cgroups made by hand, beneath the one that this process was started in.
import { accessSync, constants, existsSync, mkdirSync, readFileSync, rmdirSync } from "node:fs";
import path from "node:path";
import { codeOf, unlessMissing } from "../errors.ts";
import type { Backend, Keeper } from "./backend.ts";
import {
  CONTROLLERS,
  type Folders,
  isUnified,
  RESOURCES,
  type Resource,
  readControl,
  WEIGHT_PERCENT,
  writeAmount,
  writeControl,
} from "./files.ts";
import { locateCgroups } from "./own.ts";

const SHARED = "towline-sessions";
const LEAF = "towline-agent";
const ENTER = 'while [ "$1" != -- ]; do echo $$ >"$1" || exit 126; shift; done; shift; exec "$@"';
const MOVE_ROUNDS = 5;

export function ownCgroups(): Folders {
  const read = (file: string): string => unlessMissing(() => readFileSync(`/proc/self/${file}`, "utf8")) ?? "";
  return locateCgroups(read("cgroup"), read("mountinfo"));
}

export function directBackend(): Backend | undefined {
  const own = ownCgroups();
  const bases = RESOURCES.flatMap((resource) => {
    // An agent that was restarted from inside a session must not nest the next ones in it.
    const base = own[resource]?.replace(new RegExp(`/(${SHARED}|${LEAF})(/.*)?$`), "");
    return base !== undefined && isOurs(base, resource) ? { resource, base } : [];
  });
  if (bases.length === 0) return undefined;
  return {
    name: bases.every(({ base }) => isUnified(base)) ? "cgroup v2" : "cgroup v1",
    enforces: bases.map(({ resource }) => resource),
    async create(id) {
      const folders: Folders = {};
      for (const { resource, base } of bases) {
        folders[resource] = path.join(prepareShared(base, resource), id);
        mkdirSync(folders[resource], { recursive: true });
      }
      return { folders };
    },
    enter({ folders }) {
      const lists = [...new Set(Object.values(folders))].map((folder) => path.join(folder, "cgroup.procs"));
      return ["/bin/sh", "-c", ENTER, "towline", ...lists, "--"];
    },
  };
}

export const directKeeper: Keeper = {
  async limit({ folders }, amounts) {
    for (const resource of RESOURCES) {
      const folder = folders[resource];
      if (folder !== undefined) writeAmount(folder, resource, amounts[resource]);
    }
  },
  async remove({ folders }) {
    try {
      for (const folder of Object.values(folders)) unlessMissing(() => rmdirSync(folder));
      return true;
    } catch (error) {
      if (codeOf(error) === "EBUSY") return false;
      throw error;
    }
  },
};

function isOurs(base: string, resource: Resource): boolean {
  try {
    accessSync(base, constants.W_OK);
    if (!isUnified(base)) return resource !== "cpus" || existsSync(path.join(base, "cpu.cfs_quota_us"));
    accessSync(path.join(base, "cgroup.subtree_control"), constants.W_OK);
    return readControl(base, "cgroup.controllers").split(" ").includes(CONTROLLERS[resource]);
  } catch {
    return false;
  }
}

function prepareShared(base: string, resource: Resource): string {
  const shared = path.join(base, SHARED);
  const unified = isUnified(base);
  mkdirSync(shared, { recursive: true });
  if (unified) for (const folder of [base, shared]) handDown(folder, CONTROLLERS[resource]);
  if (resource === "cpus" && unified) writeControl(shared, "cpu.weight", WEIGHT_PERCENT);
  else if (resource === "cpus") writeControl(shared, "cpu.shares", Math.round((1024 * WEIGHT_PERCENT) / 100));
  return shared;
}

/** Version 2 hands a controller down only from the root, or from a cgroup whose processes have moved to a leaf. */
function handDown(folder: string, controller: string): void {
  const isRoot = !existsSync(path.join(folder, "cgroup.type"));
  for (let round = 0; !isRoot && round < MOVE_ROUNDS; round++) {
    for (const pid of readControl(folder, "cgroup.procs").split("\n").filter(Number)) {
      mkdirSync(path.join(folder, LEAF), { recursive: true });
      try {
        writeControl(path.join(folder, LEAF), "cgroup.procs", pid);
      } catch (error) {
        if (codeOf(error) !== "ESRCH") throw error;
      }
    }
  }
  writeControl(folder, "cgroup.subtree_control", `+${controller}`);
}
