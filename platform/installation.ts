// The programs under the state folder, and which of them is the installed one. `status` loads this, so it only reads.
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { buildFolder, buildName } from "./build.ts";
import { unlessMissing } from "./errors.ts";
import { realPath, statePath } from "./paths.ts";

/** A build, and the Node that runs it. */
export interface Program {
  build: string;
  folder: string;
  node: string;
}

export const NODE_FILE = process.platform === "win32" ? "node.exe" : "node";
/** Only a signed release has this file. It holds the keys that the next release must be signed with. */
export const RELEASE_FILE = "release.json";
export const BUILD_NAME = /^\w[\w.+-]*$/;

export const ownProgram: Program = { build: buildName(), folder: buildFolder, node: process.execPath };

export function launcherPath(): string {
  return statePath("bin", process.platform === "win32" ? "towline.cmd" : "towline");
}

/** One line that a shell can read: the format version, the committed build, and the one before it. */
export function pointerPath(): string {
  return statePath("program", "current");
}

export function storedProgram(build: string): Program {
  const folder = statePath("program", "builds", build);
  return { build, folder, node: path.join(folder, NODE_FILE) };
}

/** The programs that the launcher chooses from, by the launcher's own rule: one whose Node is gone is passed over. */
export function readInstallation(): { current?: Program; previous?: Program } {
  const [, ...builds] = (unlessMissing(() => readFileSync(pointerPath(), "utf8")) ?? "").trim().split(" ");
  const [current, previous] = builds
    .filter((build) => BUILD_NAME.test(build))
    .map(storedProgram)
    .filter(({ node }) => existsSync(node));
  return { current, previous };
}

export function isRelease({ folder }: Program): boolean {
  return existsSync(path.join(folder, RELEASE_FILE));
}

/**
 * What a restart would run. A checkout or an npm install is ahead of its copy under the state folder, and yields
 * only to a signed release.
 */
export function installedProgram(): Program {
  const { current } = readInstallation();
  if (!current) return ownProgram;
  const ownIsStored = path.dirname(buildFolder) === realPath(path.dirname(current.folder));
  return current.build === ownProgram.build || ownIsStored || isRelease(current) ? current : ownProgram;
}
