// The agents that Towline has installed on this machine. A version counts only once it is listed here.
import path from "node:path";
import * as z from "zod";
import type { Environment } from "../platform/login-environment.ts";
import { statePath } from "../platform/paths.ts";
import { versionSchema } from "../protocol/fleet.ts";
import { StateFile } from "./state-file.ts";

const installedSchema = z.looseObject({
  name: z.string().regex(/^[a-z-]+$/),
  /** The version that new sessions get. Absent once it has been removed. */
  current: versionSchema.optional(),
  pinnedBy: z.enum(["machine", "hub"]).optional(),
  /** `replaced` is when a version last stopped being the current one. */
  versions: z.array(z.looseObject({ version: versionSchema, integrity: z.string(), replaced: z.number().optional() })),
});
export type Installed = z.infer<typeof installedSchema>;

export const softwareState = new StateFile(
  "software.json",
  1,
  z.looseObject({ installed: z.array(installedSchema).default(() => []) }),
);

/** npm's own folder of programs also has those of every dependency, which must not reach a session's PATH. */
export function programFolder(name: string, version: string): string {
  return statePath("software", name, version, process.platform === "win32" ? "node_modules/.bin" : "bin");
}

/** An environment in which the installed agents come first. A session keeps the versions that it started with. */
export function withSoftware(env: Environment): Environment {
  const { installed } = softwareState.read().state;
  const folders = installed.flatMap(({ name, current }) => (current ? programFolder(name, current) : []));
  if (folders.length === 0) return env;
  const variable = env.PATH === undefined && env.Path !== undefined ? "Path" : "PATH";
  const ownsClaude = installed.some(({ name, current }) => name === "claude" && current);
  return {
    ...env,
    ...(ownsClaude && { DISABLE_AUTOUPDATER: "1" }),
    [variable]: [...folders, env[variable]].filter(Boolean).join(path.delimiter),
  };
}
