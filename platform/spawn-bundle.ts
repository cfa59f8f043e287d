import { type ChildProcess, spawn } from "node:child_process";
import { buildFolder, bundlePath } from "./build.ts";
import { withLogDescriptor } from "./log-file.ts";
import { stateFolder } from "./paths.ts";

export interface BundleOptions {
  args?: string[];
  nodeFlags?: string[];
  /** Variables that tune the process's C library. The user's own values win, and its children inherit none of ours. */
  tuning?: Record<string, string>;
  /** Another build than the running one, with the Node that runs it. */
  program?: { node: string; folder: string };
}

/** The command line that runs a bundle as a process of its own. */
export function bundleCommand(entry: string, options: BundleOptions = {}): [string, string[]] {
  const { node, folder } = options.program ?? { node: process.execPath, folder: buildFolder };
  return [node, [...(options.nodeFlags ?? []), bundlePath("platform/boot", folder), entry, ...(options.args ?? [])]];
}

/** Starts a bundle that outlives its parent: a session of its own, no pipes, and stderr in the log called `logName`. */
export function spawnDetached(entry: string, logName: string, options: BundleOptions = {}): ChildProcess {
  const home = stateFolder();
  const tuning = Object.keys(options.tuning ?? {}).filter((name) => process.env[name] === undefined);
  // Node parses these certificates at every start, for 50 ms; `link/` reads them when a connection needs them.
  const env = {
    ...options.tuning,
    ...process.env,
    TOWLINE_TUNING: tuning.join() || undefined,
    TOWLINE_HOME: home,
    NODE_EXTRA_CA_CERTS: undefined,
  };
  const child = withLogDescriptor(logName, (stderr) =>
    spawn(...bundleCommand(entry, options), {
      cwd: home,
      env,
      detached: true,
      stdio: ["ignore", "ignore", stderr],
      windowsHide: true,
    }),
  );
  child.unref();
  return child;
}
