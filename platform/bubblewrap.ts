// Runs a program where only named folders exist. Nothing falls back to running it free.
import { execFile } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import path from "node:path";
import { isWithin, realPath } from "./paths.ts";

/** A place within a writable folder that cannot be removed or replaced, and unless `writable` cannot be changed. */
export interface Pin {
  path: string;
  writable: boolean;
}

export interface Cell {
  /** Real paths, each shown where it is. */
  writable: string[];
  readable: string[];
  /** Outer ones first. */
  pins: Pin[];
  /** Real paths that stay out of reach even when a readable folder holds them, but for any part that is itself readable. */
  hidden: string[];
  /** Symbolic links to make: where, and to what. */
  links: [string, string][];
  /** The folders that are shown as `CELL_HOME` and as /tmp. */
  home: string;
  tmp: string;
  dir: string;
  network: boolean;
  rootfs?: string;
}

/** Not the real home's path, beneath which mount points would be made in a folder that the program controls. */
export const CELL_HOME = "/run/confined/home";

const SYSTEM = /^(usr|etc|s?bin|lib(32|64|x32)?)$/;
const MADE_ANEW = /^(proc|dev|sys|tmp|run|home|root)$/;
const ALWAYS_READABLE = ["/nix/store", "/sys/devices/system/cpu"];
const NAME_SERVICE = ["/etc/resolv.conf", "/etc/hosts"];
/** Never the PATH, which may lead through a folder that a confined program can write to. */
const PLACES = ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
const TRIAL_MS = 20_000;

export function findBubblewrap(): string {
  if (process.platform !== "linux") throw new Error("Confinement needs Linux and bubblewrap, so nothing was run.");
  const named = process.env.TOWLINE_BWRAP;
  const file = (named ? [named] : PLACES).find((place) => existsSync(place));
  if (file) return file;
  throw new Error(
    "Confinement needs bubblewrap, which is not installed, so nothing was run. Install the package bubblewrap, or name the program in TOWLINE_BWRAP.",
  );
}

/** The words to put before a command. */
export function cellCommand(cell: Cell): string[] {
  const { rootfs = "/" } = cell;
  const system = readdirSync(rootfs).filter((name) => (cell.rootfs ? !MADE_ANEW.test(name) : SYSTEM.test(name)));
  const systemFolders = system.map((name) => `/${name}`);
  const isSystem = (file: string): boolean => !cell.rootfs && systemFolders.some((folder) => isWithin(folder, file));
  const lies = (file: string, folders: string[]): boolean => folders.some((folder) => isWithin(folder, file));
  const writable = outermost(cell.writable);
  const wanted = [...(cell.rootfs ? [] : ALWAYS_READABLE), ...cell.readable].filter((file) => !lies(file, writable));
  const readable = outermost(wanted.filter((file) => !isSystem(file) && !lies(file, cell.hidden)));
  const excepted = outermost(wanted.filter((file) => lies(file, cell.hidden)));
  const isCovered = (file: string): boolean => isSystem(file) || lies(file, [...readable, ...writable]);
  const links = cell.links.filter(
    ([place]) => !lies(place, excepted) && (lies(place, cell.hidden) || !isCovered(place)),
  );
  for (const place of [...readable, ...excepted, ...writable, ...links.map(([link]) => path.dirname(link))])
    refuseDetour(cell.tmp, place);
  const show = (file: string): string[] => ["--ro-bind-try", file, file];
  return [
    findBubblewrap(),
    ...["--unshare-all", "--cap-drop", "ALL", ...(cell.network ? ["--share-net"] : [])],
    ...system.flatMap((name) => showSystem(path.join(rootfs, name), `/${name}`)),
    ...["--proc", "/proc", "--dev", "/dev", "--bind", cell.tmp, "/tmp", "--bind", cell.home, CELL_HOME],
    ...(cell.network ? nameService(cell.rootfs, isSystem) : []),
    ...readable.flatMap(show),
    ...outermost(cell.hidden).filter(isCovered).flatMap(mask),
    ...excepted.flatMap(show),
    ...writable.flatMap((folder) => ["--bind", folder, folder]),
    ...cell.pins.flatMap((pin) => [pin.writable ? "--bind" : "--ro-bind", pin.path, pin.path]),
    ...links.flatMap(([place, target]) => ["--symlink", target, place]),
    ...["--remount-ro", "/", "--chdir", cell.dir, "--"],
  ];
}

/** Runs a short command in a cell, and gives what went wrong, if anything did. */
export function tryInCell([file = "", ...args]: string[], command: string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile(file, [...args, ...command], { env: {}, timeout: TRIAL_MS }, (error, _stdout, stderr) =>
      resolve(error ? stderr.trim().slice(-500) || `${file} failed (${error.code ?? error.signal})` : undefined),
    );
  });
}

function outermost(paths: string[]): string[] {
  const distinct = [...new Set(paths)];
  return distinct.filter((inner) => !distinct.some((outer) => outer !== inner && isWithin(outer, inner)));
}

function showSystem(source: string, place: string): string[] {
  return lstatSync(source).isSymbolicLink() ? ["--symlink", readlinkSync(source), place] : ["--ro-bind", source, place];
}

/** On many systems resolv.conf is a link into /run. A root filesystem takes the machine's where it has a place for them. */
function nameService(rootfs: string | undefined, isSystem: (file: string) => boolean): string[] {
  return NAME_SERVICE.filter((file) => existsSync(file)).flatMap((file) => {
    const real = realPath(file);
    if (!rootfs) return isSystem(real) ? [] : ["--ro-bind", real, real];
    return lstatSync(path.join(rootfs, file), { throwIfNoEntry: false })?.isFile() ? ["--ro-bind", real, file] : [];
  });
}

function mask(file: string): string[] {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats) return [];
  return stats.isDirectory() ? ["--tmpfs", file] : ["--ro-bind", "/dev/null", file];
}

/** A mount point under /tmp is made in the cell's own /tmp, where an earlier program may have left a link in its way. */
function refuseDetour(tmp: string, place: string): void {
  if (!isWithin("/tmp", place)) return;
  const point = path.join(realPath(tmp), path.relative("/tmp", place));
  if (realPath(point) !== point)
    throw new Error(`A link in the confined /tmp is in the way of ${place}, so nothing was run. Remove ${tmp}.`);
}
