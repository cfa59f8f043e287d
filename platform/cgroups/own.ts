import path from "node:path";
import { isWithin } from "../paths.ts";
import { CONTROLLERS, type Folders, RESOURCES } from "./files.ts";

/** A process's cgroups as folders, from the text of its `/proc/PID/cgroup` and `/proc/PID/mountinfo`. */
export function locateCgroups(memberships: string, mountinfo: string): Folders {
  const groups = [...memberships.matchAll(/^\d+:([^:\n]*):(.*)$/gm)].map(([, controllers = "", group = ""]) => ({
    controllers: controllers.split(","),
    group,
  }));
  const mounts = [...mountinfo.matchAll(/^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/gm)].map(
    ([, root = "", point = "", type, options = ""]) => ({
      root: decodeField(root),
      point: decodeField(point),
      // Version 2 lists no controller, in either file.
      controllers: type === "cgroup2" ? [""] : options.split(","),
    }),
  );
  const folders: Folders = {};
  for (const resource of RESOURCES) {
    const isLegacy = groups.some(({ controllers }) => controllers.includes(CONTROLLERS[resource]));
    const key = isLegacy ? CONTROLLERS[resource] : "";
    const group = groups.find(({ controllers }) => controllers.includes(key))?.group;
    if (group === undefined || group.startsWith("/..")) continue;
    const mount = mounts.findLast(({ controllers, root }) => controllers.includes(key) && isWithin(root, group));
    if (mount) folders[resource] = path.join(mount.point, path.relative(mount.root, group));
  }
  return folders;
}

function decodeField(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}
