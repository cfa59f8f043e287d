import { buildName } from "../../platform/build.ts";

/** The build that a restart would run. */
export function installedBuild(): string {
  return buildName();
}
