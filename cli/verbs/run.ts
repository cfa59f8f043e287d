import { loadBundle } from "../../platform/build.ts";
import { refuseRoot } from "../../platform/root-user.ts";

/** A supervisor in the foreground keeps what this process has loaded for as long as it runs, so it loads no more. */
export default async function run(args: string[]): Promise<void> {
  if (args.join(" ") !== "--login --foreground")
    return loadBundle<typeof import("../run.lazy.ts")>("cli/run.lazy").run(args);
  refuseRoot();
  loadBundle("supervisor/main");
}
