// A folder on this computer in which Mutagen works. Mutagen alone keeps no old contents and resets modes.
import { fchmodSync, lstatSync, readlinkSync, readSync, type Stats } from "node:fs";
import path from "node:path";
import { isWithin, ownPaths } from "../../platform/paths.ts";
import { isRelativePath } from "../../protocol/replica.ts";
import type { FolderDescription } from "../../protocol/ssh.ts";
import type { Version } from "../../protocol/sync-files.ts";
import { withFile } from "../disk/content.ts";
import { explain } from "../disk/failure.ts";
import { Parents } from "../disk/parents.ts";
import { discard, lstatIfThere, ownLike, type Place, TEMPORARY_PREFIX } from "../disk/staging.ts";
import { BLOCK_BYTES } from "../entry.ts";
import { Boundary } from "../folder/boundary.ts";
import { describePlace, identityOf } from "../folder/root.ts";
import { tidySoon } from "../folder/stored-trash.ts";
import { REBUILDABLE_NAMES, readIgnoreFile, STATE_SECRETS, WORKSPACE_STATE } from "../ignores.ts";
import { childPath, nameOf, onDisk } from "../relative-path.ts";
import { measureOutput } from "../residue.ts";
import { Slices } from "../slices.ts";
import { Trash } from "../trash.ts";
import type { Verdict } from "./conversation.ts";
import { type Change, type EndpointSettings, type Item, isLeafItem, KIND, STAGE } from "./messages.ts";

const PRIVATE_FILE = 0o600;
const TIDY_EVERY_MS = 3_600_000;

/** What neither side ever syncs, in Mutagen's syntax. Its own switch for this would let a worktree's `.git` file through. */
export const NEVER_SYNCED = [".[gG][iI][tT]", `${TEMPORARY_PREFIX}*`];

/** The files of a folder that conflicts and deletions are settled in, wherever it is. */
export interface SyncedFiles {
  /** Differs when the folder is replaced by another. It throws where there is no folder. */
  identity(): Promise<string>;
  describe(): Promise<FolderDescription>;
  version(path: string): Promise<Version>;
  /** Moves the loser of a conflict to the trash. */
  discard(path: string): Promise<void>;
  /** Moves build output to the trash. It refuses anything else. */
  clear(path: string): Promise<void>;
}

export class GuardedFolder implements SyncedFiles {
  private readonly place: Place;
  private readonly trash: Trash;
  private readonly boundary: Boundary;
  private tidiedAt = 0;

  constructor(
    readonly root: string,
    stateFolder: string,
  ) {
    identityOf(root);
    const secrets = STATE_SECRETS.map((secret) => WORKSPACE_STATE + secret);
    this.boundary = new Boundary(root, stateFolder, { ignore: [], include: [] }, secrets);
    this.place = describePlace(root, stateFolder);
    this.trash = new Trash(this.place.trash);
  }

  /** For an endpoint at the folder `base` in this one. Files are written private, and get their modes afterwards. */
  settings(base: string, ignores: string[]): EndpointSettings {
    const root = new Parents(this.root).resolve(base);
    const own = ownPaths().filter((file) => isWithin(root, file));
    const secrets = STATE_SECRETS.map((secret) => (base === "" ? `/${WORKSPACE_STATE}${secret}` : secret));
    const sealed = own.map((file) => `/${path.relative(root, file).replace(/[\\*?[\]{}]/g, "\\$&")}`);
    return {
      root,
      ignores: [...ignores, ...NEVER_SYNCED, ...secrets, ...sealed],
      stage: STAGE.dataFolder,
      fileMode: PRIVATE_FILE,
      folderMode: this.place.allowedMode | 0o700,
    };
  }

  /** Whether a path leaves the folder, or lies in git's data or Towline's. */
  isSealed(file: string): boolean {
    if (!isRelativePath(file)) return true;
    const names = file.split("/");
    return names.some((_, index) => this.boundary.excludes(names.slice(0, index + 1).join("/"), false));
  }

  /** Links what the changes would destroy into the trash. One whose files cannot be kept is withheld too. */
  async prepare(base: string, changes: Change[], withheld: Verdict["withheld"]): Promise<Verdict> {
    const parents = new Parents(this.root);
    const slices = new Slices();
    const inRoot = (file: string): string => (file === "" ? base : childPath(base, file));
    const kept = new Map<string, { stats: Stats; link: string }>();
    for (const change of changes.filter((other) => !withheld.has(other))) {
      try {
        if ([...change.old, ...change.new].some((item) => this.isSealed(inRoot(item.path))))
          throw new Error("Sync never writes in git's data or Towline's own. Add it to .towlineignore.");
        for (const item of change.old.filter(isLeafItem)) {
          const file = parents.resolve(inRoot(item.path));
          const stats = lstatIfThere(file);
          const reason = item.path === change.path && change.new.length > 0 ? "overwritten" : "deleted";
          if (stats && !stats.isDirectory())
            kept.set(file, { stats, link: this.trash.keep(file, inRoot(item.path), reason, stats) });
          if (slices.isOver) await slices.next();
        }
      } catch (error) {
        withheld.set(change, explain(error));
      }
    }
    this.tidy();
    const after = async (items: Item[]): Promise<void> => {
      const written = new Parents(this.root);
      for (const item of items) {
        const relative = inRoot(item.path);
        try {
          const file = written.resolve(relative);
          const old = kept.get(file)?.stats;
          ownLike(file, old ?? written.statsOfParent(relative));
          if (item.kind === KIND.file) this.setMode(file, item, old?.isFile() ? old.mode : undefined);
        } catch {
          // It has changed again since, which the next cycle sees.
        }
        if (slices.isOver) await slices.next();
      }
      for (const [file, { stats, link }] of kept) {
        if (isStill(file, stats)) discard(link);
        if (slices.isOver) await slices.next();
      }
    };
    return { withheld, after };
  }

  async identity(): Promise<string> {
    return identityOf(this.root);
  }

  async describe(): Promise<FolderDescription> {
    const hasState = lstatIfThere(onDisk(this.root, WORKSPACE_STATE))?.isDirectory() ?? false;
    return { ignoreFile: readIgnoreFile(this.root), hasState };
  }

  async version(relative: string): Promise<Version> {
    const file = this.resolve(relative);
    const stats = lstatIfThere(file);
    if (stats?.isSymbolicLink()) return { kind: "link", text: readlinkSync(file) };
    if (!stats?.isFile()) return { kind: stats ? "folder" : "absent" };
    const bytes = Buffer.alloc(Math.min(stats.size, BLOCK_BYTES));
    withFile(file, (fd) => readSync(fd, bytes));
    return fileVersion(stats.size, stats.mtimeMs, bytes);
  }

  async discard(relative: string): Promise<void> {
    const file = this.resolve(relative);
    if (ownPaths().some((own) => isWithin(file, own))) throw new Error(`${relative} holds Towline's own state.`);
    this.trash.take(file, relative, "conflict", lstatSync(file));
  }

  async clear(relative: string): Promise<void> {
    const file = this.resolve(relative);
    if (!REBUILDABLE_NAMES.includes(nameOf(relative)) || ownPaths().some((own) => isWithin(file, own)))
      throw new Error(`${relative} is not build output.`);
    this.trash.take(file, relative, "residue", lstatSync(file), measureOutput(this.root, relative));
  }

  private resolve(relative: string): string {
    if (this.isSealed(relative)) throw new Error(`Sync never touches ${relative}.`);
    return new Parents(this.root).resolve(relative);
  }

  /** A file keeps its bits, and whoever may read an executable may run it. */
  private setMode(file: string, { executable }: Item, old = this.place.allowedMode): void {
    const plain = old & 0o666;
    const runnable = old & 0o100 ? old & 0o111 : (plain & 0o444) >> 2;
    withFile(file, (fd, { mode }) => {
      if ((mode & 0o666) === PRIVATE_FILE) fchmodSync(fd, executable ? plain | runnable : plain);
    });
  }

  private tidy(): void {
    if (Date.now() - this.tidiedAt < TIDY_EVERY_MS) return;
    this.tidiedAt = Date.now();
    tidySoon(this.place);
  }
}

export function fileVersion(size: number, modifiedAt: number, bytes: Buffer): Version {
  const text = size > BLOCK_BYTES || bytes.includes(0) ? undefined : new TextDecoder().decode(bytes);
  return { kind: "file", size, modifiedAt, text };
}

function isStill(file: string, { ino, birthtimeMs }: Stats): boolean {
  try {
    const now = lstatSync(file);
    return now.ino === ino && now.birthtimeMs === birthtimeMs;
  } catch {
    return false;
  }
}
