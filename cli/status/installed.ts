import { installedProgram } from "../../platform/installation.ts";

/** The build that a restart would run. */
export function installedBuild(): string {
  return installedProgram().build;
}
