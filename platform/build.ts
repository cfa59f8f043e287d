import { readFileSync } from "node:fs";
import path from "node:path";

/** Set by the bundler to the folder that the running bundle lies in. */
declare const BUILD_FOLDER: string;

export interface BuildInfo {
  version: string;
  /** The hash of the sources. */
  id: string;
  /** The packages that the bundles load from `node_modules`. */
  external: string[];
}

export const buildFolder: string = BUILD_FOLDER;

export function readBuildInfo(folder: string): BuildInfo {
  return JSON.parse(readFileSync(path.join(folder, "build.json"), "utf8"));
}

export const build: BuildInfo = readBuildInfo(buildFolder);

/** How a build is named in the pidfile, in `status` and to a hub. */
export function buildName(info: BuildInfo = build): string {
  return `${info.version}+${info.id}`;
}

/** The bundle made from a source entry such as `workers/device/main` or `replica/hash.thread`. */
export function bundlePath(entry: string, folder: string = buildFolder): string {
  return path.join(folder, `${entry.replaceAll("/", "-")}.cjs`);
}

/** Loads a bundle apart from the running one, for code that most runs never need. */
export function loadBundle<Exports>(entry: string): Exports {
  return require(bundlePath(entry));
}
