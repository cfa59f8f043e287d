// Checks that are too slow, or too fussy, for `status`.
import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import type { LinkStatus } from "../../ipc/device.ts";
import { statePath } from "../../platform/paths.ts";
import { shellWord } from "../../platform/text.ts";
import type { Problem } from "../../protocol/connection.ts";
import { AUDIT_FILE } from "../../state/audit.ts";
import type { Snapshot } from "../status/gather.ts";

const LOW_DISK_BYTES = 100 * 1024 * 1024;
const SECRET_FILES = ["device.json", "sync.json", "login.json", "hub/login.json", "hub/tls.pem"];

export function machineProblems({ statuses }: Snapshot): Problem[] {
  if (!existsSync(statePath())) return [];
  return [...statuses.device.links.flatMap(ceilingProblems), ...exposedSecrets(), ...unwritablePaths(), ...lowDisk()];
}

function ceilingProblems({ sandboxId, ceiling: { scopes, roots } }: LinkStatus): Problem[] {
  const which = `--sandbox ${shellWord(sandboxId)}`;
  if (scopes.length === 0)
    return [
      {
        message: `The link ${sandboxId} is allowed nothing.`,
        remedy: `Run: towline device allow read --root DIR ${which}`,
      },
    ];
  if (roots.length === 0 && scopes.some((scope) => ["read", "write", "shell", "sessions"].includes(scope))) {
    return [
      {
        message: `The link ${sandboxId} has no folder to work in.`,
        remedy: `Run: towline device allow --root DIR ${which}`,
      },
    ];
  }
  return roots
    .filter((root) => !existsSync(root))
    .map((root) => ({
      message: `The root ${root} does not exist.`,
      remedy: `Make it again, or run: towline device deny --root ${shellWord(root)} ${which}`,
    }));
}

function exposedSecrets(): Problem[] {
  if (process.platform === "win32") return [];
  return SECRET_FILES.map((name) => statePath(name))
    .filter((file) => (statSync(file, { throwIfNoEntry: false })?.mode ?? 0) & 0o077)
    .map((file) => ({
      message: `${file} holds a secret, and is open to other users.`,
      remedy: `Run: chmod 600 ${shellWord(file)}`,
    }));
}

function unwritablePaths(): Problem[] {
  return [statePath(), statePath("logs"), statePath(AUDIT_FILE)]
    .filter((file) => existsSync(file) && !isWritable(file))
    .map((file) => ({
      message: `${file} cannot be written.`,
      remedy: `Run: chmod u+rw ${shellWord(file)}, or make it this user's again.`,
    }));
}

function isWritable(file: string): boolean {
  try {
    accessSync(file, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function lowDisk(): Problem[] {
  const { bavail, bsize } = statfsSync(statePath());
  return bavail * bsize < LOW_DISK_BYTES
    ? [{ message: `The disk that holds ${statePath()} is nearly full.`, remedy: "Free some space on it." }]
    : [];
}
