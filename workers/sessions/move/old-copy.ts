import { existsSync } from "node:fs";
import { DIGEST_BYTES } from "../../../replica/disk/content.ts";
import { BLOCK_BYTES, type Entry, FOLDER, IGNORED, sizeOf } from "../../../replica/entry.ts";
import { parentOf } from "../../../replica/relative-path.ts";
import type { Tree } from "../../../replica/tree.ts";
import { moveNotes } from "../../../state/moves.ts";
import { fingerprintOf, inventoryOf, knownParcel } from "./belongings.ts";
import { inWork, splitAtGit } from "./inventory.ts";
import { listingOf, type Parcel } from "./parcel.ts";
import type { Permit } from "./repository.ts";

/** What a session left on this machine. A move back takes from it all that is still the same. */
export class OldCopy {
  private constructor(
    readonly folder: string,
    readonly parcel: Parcel,
    /** Why the session cannot return into it. */
    readonly obstacle: string | undefined,
  ) {}

  /** One that is gone, unreadable or no longer open to the link is as good as none. */
  static async find(link: string, id: string, permit: Permit, earlier?: OldCopy): Promise<OldCopy | undefined> {
    const { kept } = moveNotes(link, id).read().state;
    if (!kept || !existsSync(kept.folder)) return undefined;
    try {
      const inventory = await inventoryOf(id, kept, permit);
      const parcel = earlier?.parcel ?? (await knownParcel(link, id));
      await parcel.scan(inventory);
      const fingerprint = await fingerprintOf(parcel, inventory);
      const changed = fingerprint === kept.fingerprint ? undefined : "has changed since the session left it";
      const obstacle = fingerprint === undefined ? "is or holds a linked worktree" : changed;
      return new OldCopy(inventory.scope.folder, parcel, obstacle);
    } catch {
      return undefined;
    }
  }

  get bytes(): number {
    return listingOf(this.parcel.index).reduce((sum, [, entry]) => sum + sizeOf(entry), 0);
  }

  holds(file: string, entry: Entry | undefined): boolean {
    return this.parcel.index.get(file) === entry;
  }

  /** Reads from the old version of a large file the blocks that the new one shares with it. */
  async sharedBlocks(file: string, digests: Uint8Array): Promise<(index: number) => Promise<Uint8Array> | undefined> {
    const old = this.parcel.index.get(file) ?? "";
    const own = sizeOf(old) > BLOCK_BYTES ? await this.parcel.digests(file, old).catch(() => undefined) : undefined;
    return (index) => {
      const at = (all: Uint8Array): Uint8Array => all.subarray(index * DIGEST_BYTES, (index + 1) * DIGEST_BYTES);
      return own && Buffer.compare(at(own.data), at(digests)) === 0
        ? this.parcel.readBlock(file, old, index)
        : undefined;
    };
  }

  /**
   * What the session has deleted since, children first. That is not what merely stayed behind on the other machine,
   * nor any of git's objects, which this machine's own reflogs and worktrees may need.
   */
  removals(wanted: Tree): string[] {
    const isGone = (file: string): boolean => {
      const entry = wanted.get(file);
      const parent = wanted.get(parentOf(file));
      return entry === undefined && (parent === undefined ? isGone(parentOf(file)) : parent === FOLDER);
    };
    const isObject = (file: string): boolean => /^(lfs\/)?objects(\/|$)/.test(splitAtGit(file)?.inner ?? "");
    return listingOf(this.parcel.index)
      .flatMap(([file, entry]) => (entry !== IGNORED && !isObject(file) && isGone(file) && inWork(file)) || [])
      .reverse();
  }
}
