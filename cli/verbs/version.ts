import { build, buildName } from "../../platform/build.ts";
import { report } from "../output.ts";

export default function version(args: string[]): void {
  report({ json: args.includes("--json") }, { version: build.version, build: buildName() }, () => [build.version]);
}
