import path from "node:path";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";
import { bundlePath } from "../../../platform/build.ts";
import { type Environment, loginEnvironment } from "../../../platform/login-environment.ts";
import { stateFolder } from "../../../platform/paths.ts";
import { shellWord } from "../../../platform/text.ts";

/** Nobody is there to answer, so whatever would ask must go on or fail at once. */
const UNATTENDED: Environment = {
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  DEBIAN_FRONTEND: "noninteractive",
  EDITOR: "false",
  VISUAL: "false",
  PAGER: "cat",
  TERM: "dumb",
  WSL_UTF8: "1",
  // At the first level, a bash that was reached over SSH reads ~/.bashrc again for every command.
  SHLVL: "1",
};

/** The names that an intentic sandbox calls this program by, and the bundle behind each. */
const SHIMS = { "intentic-machine": "cli/intentic-machine/main", "intentic-sync": "cli/intentic-sync/main" };

const prepared = new WeakMap<Environment, Environment>();

/** The login environment, as a command that a hub sent gets it. */
export async function commandEnvironment(): Promise<Environment> {
  const login = await loginEnvironment();
  let environment = prepared.get(login);
  if (!environment) {
    const variable = Object.keys(login).find((name) => /^path$/i.test(name) && process.platform === "win32") ?? "PATH";
    const searched = [writeShims(), login[variable] ?? "/usr/local/bin:/usr/bin:/bin"].filter(Boolean);
    environment = { ...login, ...UNATTENDED, [variable]: searched.join(path.delimiter) };
    prepared.set(login, environment);
  }
  return environment;
}

/** They lie in the state folder, which is on no PATH but that of these commands. */
function writeShims(): string | undefined {
  try {
    const folder = stateFolder("shims");
    for (const [name, entry] of Object.entries(SHIMS)) {
      const words = [process.execPath, bundlePath(entry)];
      const [file, script] =
        process.platform === "win32"
          ? [`${name}.cmd`, `@${words.map((word) => `"${word.replaceAll("%", "%%")}"`).join(" ")} %*\r\n`]
          : [name, `#!/bin/sh\nexec ${words.map(shellWord).join(" ")} "$@"\n`];
      writeFileAtomic(path.join(folder, file), script, 0o700);
    }
    return folder;
  } catch {
    // On a full disk, other commands must still run.
    return undefined;
  }
}
