import { mkdirSync } from "node:fs";
import path from "node:path";
import { REPLICA_ROUTES } from "../../../protocol/replica.ts";
import { STATE_SECRETS, WORKSPACE_STATE } from "../../../replica/ignores.ts";
import type { EngineOptions } from "../engine.ts";
import { LinkedFolder } from "./linked-folder.ts";

/** The one-way copy of the workspace's state folder. Its trash is the pairing's, under the state folder's name. */
export function createBackup(options: EngineOptions, root: string): LinkedFolder {
  const folder = path.join(root, WORKSPACE_STATE);
  try {
    mkdirSync(folder, 0o700);
  } catch {
    // It is there already, or the sync says why it cannot be used.
  }
  return new LinkedFolder(options, REPLICA_ROUTES.backup, {
    root: folder,
    stateFolder: path.join(options.stateFolder, "backup"),
    trash: { stateFolder: options.stateFolder, prefix: WORKSPACE_STATE },
    ignore: STATE_SECRETS,
    ignoreFiles: false,
    source: "remote",
    onChange: options.onChange,
  });
}
