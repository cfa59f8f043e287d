import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { type Contents, type Files, MAX_BATCH_BYTES } from "../../../protocol/replica.ts";
import { isPrivate, stampOf } from "../../../replica/disk/content.ts";
import { explain, Stale } from "../../../replica/disk/failure.ts";
import { Parents } from "../../../replica/disk/parents.ts";
import { isSmall, onPool, runSized } from "../../../replica/disk/pool.ts";
import { type Entry, FOLDER, IGNORED, isFile, linkEntry, PENDING, sizeOf } from "../../../replica/entry.ts";
import { FolderIndex } from "../../../replica/folder/folder-index.ts";
import { Hasher } from "../../../replica/folder/hasher.ts";
import { childPath, parentOf } from "../../../replica/relative-path.ts";
import type { Tree } from "../../../replica/tree.ts";
import type { Walk } from "./inventory.ts";

/** The parts of a parcel lie in several folders, so its files are read by their whole real path. */
const ANYWHERE = "";
const fromAnywhere = (place: string): string => place.replace(/^\//, "");

/** A tree of files on this disk with their digests. Only what the last scan found in it is ever read. */
export class Parcel {
  index = new FolderIndex();
  readonly hasher = new Hasher(process.platform === "win32");
  private source?: Walk;

  /** Hashes only the files that have changed since the last scan. */
  async scan(source: Walk): Promise<void> {
    const [before, index] = [this.index, new FolderIndex()];
    const folder = (file: string): void => {
      if (index.folders.has(file)) return;
      folder(parentOf(file));
      index.set(file, FOLDER);
    };
    try {
      await source.walk({
        folder,
        link: (file, target) => index.set(file, linkEntry(target)),
        stays: (file) => index.set(file, IGNORED),
        file: (file, place, stats) => {
          folder(parentOf(file));
          const stamp = stampOf(stats);
          const isKnown = before.stamp(file) === stamp;
          index.set(file, isKnown ? before.get(file) : PENDING, isKnown ? stamp : undefined);
          if (!isKnown) this.hasher.add(place, stats.size, (hashed) => index.set(file, hashed.entry, hashed.stamp));
        },
      });
    } finally {
      this.hasher.send();
      await this.hasher.finished();
    }
    this.index = index;
    this.source = source;
  }

  async read(files: Files): Promise<Contents> {
    const bytes = files.reduce((sum, [, entry]) => sum + sizeOf(entry), 0);
    if (bytes > MAX_BATCH_BYTES) throw new Error("That is more than one batch may hold.");
    const placed: Files = files.map(([file, entry]) => [fromAnywhere(this.locate(file, entry)), entry]);
    return runSized("readFiles", { root: ANYWHERE, files: placed }, isSmall(files.length, bytes));
  }

  async digests(file: string, entry: Entry): Promise<{ data: Uint8Array; private: boolean }> {
    try {
      const place = new Parents(ANYWHERE).resolve(fromAnywhere(this.locate(file, entry)));
      const data = this.hasher.remembered(entry) ?? (await this.hasher.digestsOf(place, sizeOf(entry)));
      // The channel frees what it has sent, and the hasher keeps its own.
      return { data: Buffer.from(data), private: isPrivate(lstatSync(place)) };
    } catch (error) {
      throw new Error(explain(error));
    }
  }

  async readBlock(file: string, entry: Entry, index: number): Promise<Uint8Array> {
    const path = fromAnywhere(this.locate(file, entry));
    return (await onPool("readBlock", { root: ANYWHERE, path, size: sizeOf(entry), index })).data;
  }

  /** The next scan finds what has changed. */
  async recheck(files: string[]): Promise<void> {
    for (const file of files) this.index.distrust(file);
  }

  private locate(file: string, entry: Entry): string {
    if (!this.source || !isFile(entry) || this.index.get(file) !== entry) throw new Stale();
    return this.source.locate(file);
  }
}

/** A tree's paths and entries, each folder directly before what it holds. */
export function listingOf(tree: Tree, folder = "", listing: Files = []): Files {
  for (const [name, entry] of tree.children(folder)) {
    const file = childPath(folder, name);
    listing.push([file, entry]);
    if (entry === FOLDER) listingOf(tree, file, listing);
  }
  return listing;
}

export function digestOfLists(lists: Iterable<string[]>): string {
  const hash = createHash("sha256");
  for (const list of lists) hash.update(`${list.join("\0")}\0`);
  return hash.digest("base64url");
}
