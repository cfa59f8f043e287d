import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import path from "node:path";
import { statePath } from "./paths.ts";
import { signalGroup } from "./process-group.ts";

export type Environment = Record<string, string>;

const CAPTURE_MS = 10_000;
const MARK = "\0towline-environment\0";
/** Variables that describe the shell that printed them rather than the user's settings. */
const SHELL_OWN = ["_", "PWD", "OLDPWD", "SHLVL", "PS1"];
/** What `npm start` or `npx` says of its own run. With `npm_config_prefix` set, nvm refuses to load. */
const NPM_RUN =
  /^(npm_(lifecycle_.*|package_.*|command|(node_)?execpath|config_((local_|global_)?prefix|globalconfig|user_agent))|INIT_CWD|NODE|COLOR)$/;
const NPM_FOLDER = /[\\/](node_modules[\\/]\.bin|node-gyp-bin)$/;

let captured: Promise<Environment> | undefined;

export function loginShell(): string {
  if (process.platform === "win32") {
    const current = `${process.env.ProgramFiles}\\PowerShell\\7\\pwsh.exe`;
    return existsSync(current) ? current : "powershell.exe";
  }
  const shell = process.env.SHELL || accountShell();
  return shell && !/\/(nologin|false)$/.test(shell) ? shell : "/bin/sh";
}

function accountShell(): string | null {
  try {
    return userInfo().shell;
  } catch {
    // A container's user may have no account entry.
    return null;
  }
}

/**
 * The environment of the user's own terminal. A login entry starts with a bare one, and a login profile takes a
 * fifth of a second to run, so it is captured once per process.
 */
export function loginEnvironment(): Promise<Environment> {
  captured ??= capture();
  return captured;
}

/** Makes the next call read the profile again, after the user has changed it. */
export function forgetLoginEnvironment(): void {
  captured = undefined;
}

async function capture(): Promise<Environment> {
  const own = { ...withoutNpmRun(process.env as Environment), TOWLINE_HOME: statePath() };
  if (process.platform === "win32") return own;
  // Version managers such as nvm add themselves only to interactive shells; a profile may refuse to be one.
  return (await printEnvironment("-ilc", own)) ?? (await printEnvironment("-lc", own)) ?? own;
}

function withoutNpmRun(environment: Environment): Environment {
  if (!environment.npm_execpath) return environment;
  const withoutPrograms = (folders: string): string =>
    folders
      .split(path.delimiter)
      .filter((folder) => !NPM_FOLDER.test(folder))
      .join(path.delimiter);
  return Object.fromEntries(
    Object.entries(environment)
      .filter(([name]) => !NPM_RUN.test(name))
      .map(([name, value]) => [name, /^path$/i.test(name) ? withoutPrograms(value) : value]),
  );
}

async function printEnvironment(flags: string, env: Environment): Promise<Environment | undefined> {
  const script = "printf '\\0towline-environment\\0'; /usr/bin/env -0; printf '\\0towline-environment\\0'";
  const shell = spawn(loginShell(), [flags, script], { env, stdio: ["ignore", "pipe", "ignore"], detached: true });
  const giveUp = setTimeout(() => {
    if (shell.pid) signalGroup(shell.pid, "SIGKILL");
    shell.stdout.destroy();
  }, CAPTURE_MS);
  let output = "";
  // A daemon that the profile starts may hold the pipe for ever, so the second mark ends the read.
  await new Promise<void>((resolve) => {
    shell.stdout.setEncoding("utf8").on("close", resolve);
    shell.stdout.on("data", (text: string) => {
      output += text;
      if (output.split(MARK).length > 2) resolve();
    });
    shell.once("error", () => resolve());
  });
  clearTimeout(giveUp);
  shell.stdout.destroy();
  const [, listing, after] = output.split(MARK);
  if (listing === undefined || after === undefined) return undefined;
  const environment: Environment = {};
  for (const line of listing.split("\0")) {
    const equals = line.indexOf("=");
    if (equals > 0) environment[line.slice(0, equals)] = line.slice(equals + 1);
  }
  for (const name of SHELL_OWN) delete environment[name];
  return environment;
}
