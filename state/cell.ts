// Turns the owner's confinement into the cell and the environment of one program.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { CELL_HOME, cellCommand, type Pin } from "../platform/bubblewrap.ts";
import type { Environment } from "../platform/login-environment.ts";
import { isWithin, ownPaths, realPath, stateFolder, statePath } from "../platform/paths.ts";
import type { Confinement } from "./fleet.ts";
import { holdsOwnState, Refusal } from "./permissions.ts";

export interface Inmate {
  /** Whose home it gets. The home is kept from one run to the next. */
  owner: string;
  /** Whose /tmp it gets. */
  tmpOwner: string;
  /** Real paths of the folders to work in. */
  folders: string[];
  /** Real paths that Towline itself has for the program to read. */
  readable?: string[];
  pins?: Pin[];
  dir: string;
  /** The program's full path. */
  program: string;
  /** The folder of the control sockets. */
  sockets: string;
  /** What the program would get if it ran free, and the login environment that this was made from. */
  env: Environment;
  login: Environment;
  /** Further variables that the program needs. */
  variables?: RegExp;
}

const HARMLESS =
  /^(PATH|LANG(UAGE)?|LC_\w+|TZ|TERM|COLORTERM|USER|LOGNAME|SHELL|(HTTPS?|NO|ALL)_PROXY|(https?|no|all)_proxy|TOWLINE_\w+)$/;

/** Letter case and slashes in a name never make two owners share a folder. */
export function cellPath(part: "homes" | "tmp", owner: string): string {
  const digest = createHash("sha256").update(owner).digest("hex").slice(0, 8);
  return statePath("confined", part, `${owner.replace(/[^\w.-]/g, "_").slice(0, 80)}-${digest}`);
}

/** The words to put before the command, and the environment to run them in. */
export function confine(confinement: Confinement, inmate: Inmate): { prefix: string[]; env: Environment } {
  const { read, write, network, rootfs } = confinement;
  const sockets = realPath(inmate.sockets);
  const writable = [...inmate.folders, ...write];
  checkFolders(confinement, inmate.folders, sockets);
  const program = rootfs && existsSync(path.join(rootfs, inmate.program)) ? undefined : inmate.program;
  const real = program && realPath(program);
  // A program that the inmate can replace must not decide what else is shown.
  const isTrusted = (file: string): boolean =>
    !writable.some((folder) => isWithin(folder, realPath(path.dirname(file))));
  const shown = program && real && isTrusted(program) ? { program, real } : undefined;
  const prefix = cellCommand({
    writable,
    pins: inmate.pins ?? [],
    readable: [
      ...read,
      ...(inmate.readable ?? []),
      ...(shown ? [installationOf(shown.real)] : []),
      ...(rootfs ? [] : nodeFolders(inmate.login, isTrusted)),
    ],
    links: shown && shown.real !== shown.program ? [[shown.program, shown.real]] : [],
    hidden: [...ownPaths(), sockets],
    home: stateFolder(cellPath("homes", inmate.owner)),
    tmp: stateFolder(cellPath("tmp", inmate.tmpOwner)),
    dir: inmate.dir,
    network,
    rootfs,
  });
  return { prefix, env: environmentOf(confinement, inmate) };
}

/** Refuses what would make the confinement a pretence. */
export function checkFolders({ read, write, rootfs }: Confinement, folders: string[], sockets: string): void {
  const named = [...read, ...write, ...(rootfs ? [rootfs] : [])];
  const moved = named.find((folder) => !existsSync(folder) || realPath(folder) !== folder);
  if (moved)
    throw new Refusal(
      `Refused: ${moved} is gone, or has become a link. Set the confinement again with: towline confine`,
    );
  const own = [...named, ...folders].find((folder) => [...ownPaths(), sockets].some((each) => isWithin(each, folder)));
  if (own) throw new Refusal(`Refused: ${own} is part of Towline's own state, which nothing confined may touch.`);
  const holdsOwn = (folder: string): boolean =>
    holdsOwnState(folder) || [sockets, realPath(homedir())].some((each) => isWithin(folder, each));
  const wide = [...folders, ...write, ...(rootfs ? [rootfs] : [])].find(holdsOwn);
  if (wide)
    throw new Refusal(
      `Refused: ${wide} holds the home folder or Towline's own state, so confining a program to it would confine nothing. Use a narrower folder.`,
    );
}

/** An npm package needs the packages beside it. Any other program is shown alone. */
function installationOf(real: string): string {
  return /^.*?\/node_modules(?=\/)/.exec(real)?.[0] ?? real;
}

/** Most agents are scripts for the user's Node, which a version manager keeps in the home folder. */
function nodeFolders({ PATH = "" }: Environment, isTrusted: (file: string) => boolean): string[] {
  const node = PATH.split(path.delimiter)
    .map((folder) => path.join(folder, "node"))
    .find((file) => path.isAbsolute(file) && existsSync(file) && isTrusted(file));
  if (!node) return [];
  const real = realPath(node);
  const packages = path.resolve(real, "../../lib/node_modules");
  return existsSync(path.join(packages, "npm")) ? [path.dirname(real), realPath(packages)] : [real];
}

/** A login environment holds keys to all sorts of things. What Towline itself has added or changed is passed on. */
function environmentOf(confinement: Confinement, { env, login, variables }: Inmate): Environment {
  const isPassed = ([name, value]: [string, string]): boolean =>
    name !== "TOWLINE_HOME" &&
    (HARMLESS.test(name) || variables?.test(name) || confinement.env.includes(name) || login[name] !== value);
  const passed = Object.fromEntries(Object.entries(env).filter(isPassed));
  // A version manager may put a link to its Node on the PATH, and only the real folder is shown.
  const searched = (env.PATH ?? "")
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder) && existsSync(folder));
  const PATH = [...new Set([...searched.map((folder) => realPath(folder)), "/usr/local/bin", "/usr/bin", "/bin"])];
  return { ...passed, PATH: PATH.join(path.delimiter), HOME: CELL_HOME, TMPDIR: "/tmp" };
}
