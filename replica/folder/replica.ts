import { EventEmitter } from "node:events";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../platform/errors.ts";
import {
  type Changes,
  type Contents,
  type Description,
  type Files,
  MAX_BATCH_BYTES,
  MAX_ENTRIES,
  type Operation,
  type Rules,
} from "../../protocol/replica.ts";
import type { Trashed, Version } from "../../protocol/sync-files.ts";
import { isPrivate } from "../disk/content.ts";
import { explain, Stale } from "../disk/failure.ts";
import { Parents } from "../disk/parents.ts";
import { isSmall, onPool, runSized } from "../disk/pool.ts";
import type { Endpoint, EndpointEvents, Failures } from "../endpoint.ts";
import { BLOCK_BYTES, type Entry, FOLDER, isFile, isLink, sizeOf, textOf } from "../entry.ts";
import { readIgnoreFile } from "../ignores.ts";
import type { Restored } from "../restore.ts";
import { addChange } from "../tree.ts";
import { Boundary } from "./boundary.ts";
import { FolderIndex } from "./folder-index.ts";
import { Hasher } from "./hasher.ts";
import { Incoming } from "./incoming.ts";
import { describePlace, identityOf, trashIn } from "./root.ts";
import { Scanner } from "./scanner.ts";
import { listTrash, restoreEntries } from "./stored-trash.ts";
import { startUpkeep } from "./upkeep.ts";
import { type Parts, write } from "./writer.ts";

export interface ReplicaOptions {
  /** A real path. */
  root: string;
  /** Holds the trash, the digest cache and staged files. */
  stateFolder: string;
  /** Paths that are never read or written, whatever the rules say. */
  sealed?: string[];
  ownsIgnores?: boolean;
  /** Uses the trash of an enclosing synced folder, in which this one lies at `prefix`. */
  trash?: { stateFolder: string; prefix: string };
}

/** What lasts as long as the root is the same folder. */
interface Opened extends Parts {
  identity: string;
  hasher: Hasher;
  timer: NodeJS.Timeout;
  /** The first scan under the present rules. */
  ready?: Promise<void>;
}

/** A folder on this computer as one side of a sync. It touches nothing until it is opened. */
export class Replica implements Endpoint {
  readonly events = new EventEmitter<EndpointEvents>();
  tree = new FolderIndex();
  notice: string | undefined;
  private opened?: Opened;
  private failure = "The folder is not open.";
  private changes: Changes = [];
  private publishing = false;
  private readonly writes = new Set<Promise<unknown>>();
  private readonly cacheFile: string;
  private loaded?: Promise<void>;

  constructor(readonly options: ReplicaOptions) {
    this.cacheFile = join(options.stateFolder, "digests.jsonl");
  }

  get isOpen(): boolean {
    return this.opened !== undefined;
  }

  get isScanning(): boolean {
    return this.opened?.scanner.isScanning ?? false;
  }

  async describe(): Promise<Description> {
    const { root, stateFolder } = this.options;
    try {
      const identity = identityOf(root);
      const { modeless } = this.opened?.identity === identity ? this.opened.place : describePlace(root, stateFolder);
      return { identity, modeless, ignoreFile: readIgnoreFile(root) };
    } catch (error) {
      return { identity: "", modeless: false, ignoreFile: [], problem: messageOf(error) };
    }
  }

  async open(rules: Rules): Promise<void> {
    const { root, stateFolder, sealed = [] } = this.options;
    this.loaded ??= this.tree.load(this.cacheFile).catch(() => {});
    await Promise.allSettled([this.loaded, ...this.writes]);
    const boundary = new Boundary(root, stateFolder, rules, sealed);
    if (this.opened?.identity !== identityOf(root)) this.shut();
    const unchanged = JSON.stringify(this.opened?.boundary.ignores.rules) === JSON.stringify(rules);
    const opened = this.opened ?? this.start(boundary);
    opened.boundary = boundary;
    // An index that has been watched all along is used at once, and audited meanwhile.
    opened.scanner.rescan(!unchanged);
    if (!unchanged) opened.ready = opened.scanner.settled();
    await opened.ready;
    this.publish();
    if (this.opened !== opened) throw new Error(this.failure);
  }

  async rescan(): Promise<void> {
    const { scanner } = this.current();
    scanner.rescan();
    await scanner.settled();
    this.publish();
  }

  async recheck(paths: string[]): Promise<void> {
    const { index, scanner } = this.current();
    for (const path of paths) {
      index.distrust(path);
      scanner.mark(path);
    }
  }

  /** Only what the index holds as a synced file is ever read. */
  async read(files: Files): Promise<Contents> {
    const { place, index } = this.current();
    const bytes = files.reduce((sum, [, entry]) => sum + sizeOf(entry), 0);
    if (bytes > MAX_BATCH_BYTES) throw new Error("That is more than one batch may hold.");
    const known: Files = files.map(([path, entry]) => [isFile(index.get(path)) ? path : "", entry]);
    return runSized("readFiles", { root: place.root, files: known }, isSmall(files.length, bytes));
  }

  async apply(operations: Operation[], data: Uint8Array): Promise<Failures> {
    this.checkRoot();
    const failures = await this.whileWriting(write(this.current(), operations, data));
    this.publish();
    return failures;
  }

  async digests(path: string, entry: Entry): Promise<{ data: Uint8Array; private: boolean }> {
    const { place, hasher } = this.holding(path, entry);
    try {
      const file = new Parents(place.root).resolve(path);
      const data = hasher.remembered(entry) ?? (await hasher.digestsOf(file, sizeOf(entry)));
      return { data: Buffer.from(data), private: isPrivate(lstatSync(file)) };
    } catch (error) {
      throw new Error(explain(error));
    }
  }

  async stage(path: string, entry: Entry, digests: Uint8Array): Promise<number[]> {
    const { boundary, incoming } = this.current();
    const refusal = boundary.refusal({ path, entry });
    if (refusal) throw new Error(refusal);
    return this.whileWriting(incoming.stage(path, entry, digests));
  }

  async readBlock(path: string, entry: Entry, index: number): Promise<Uint8Array> {
    const { root } = this.holding(path, entry).place;
    return (await onPool("readBlock", { root, path, size: sizeOf(entry), index })).data;
  }

  async writeBlock(path: string, index: number, data: Uint8Array): Promise<void> {
    await this.whileWriting(this.current().incoming.writeBlock(path, index, data));
  }

  async version(path: string): Promise<Version> {
    const entry = this.current().index.get(path) ?? "";
    if (isLink(entry)) return { kind: "link", text: textOf(entry) };
    if (!isFile(entry)) return { kind: entry === FOLDER ? "folder" : "absent" };
    const size = sizeOf(entry);
    const data = size > BLOCK_BYTES ? undefined : (await this.read([[path, entry]])).data;
    const text = data && !data.includes(0) ? new TextDecoder().decode(data) : undefined;
    return { kind: "file", size, text, modifiedAt: lstatSync(join(this.options.root, path)).mtimeMs };
  }

  history(path: string): Promise<Trashed[]> {
    return listTrash(this.options.stateFolder, path);
  }

  restore(ids: string[], onlyMissing: boolean): Promise<Restored> {
    return this.whileWriting(restoreEntries(this.options, ids, onlyMissing));
  }

  /** Stops watching. It can be opened again. */
  async close(): Promise<void> {
    const { opened, tree } = this;
    this.shut();
    await Promise.allSettled(this.writes);
    if (opened && tree.unsaved > 0) await tree.save(this.cacheFile).catch(() => {});
  }

  private start(boundary: Boundary): Opened {
    const { root, stateFolder, trash, ownsIgnores } = this.options;
    const index = this.tree;
    const place = {
      ...describePlace(root, stateFolder),
      ownsIgnores,
      ...(trash && { trash: trashIn(trash.stateFolder), trashPrefix: trash.prefix }),
    };
    const hasher = new Hasher(place.modeless);
    const writing = new Set<string>();
    const scanner: Scanner = new Scanner({
      root,
      index,
      hasher,
      writing,
      isExcluded: (path, isFolder) => opened.boundary.excludes(path, isFolder),
      checkRoot: () => this.opened === opened && this.checkRoot(),
      rootFailed: (message) => this.lose(`${root} cannot be listed. ${message}`),
      progressed: () => this.publishSoon(),
    });
    index.listener = {
      changed: (folder, name, entry) => {
        if (this.events.listenerCount("changes") > 0) addChange(this.changes, folder, name, entry);
      },
      dropped: (folder) => scanner.watcher.unwatch(folder),
    };
    const incoming = new Incoming(place, index, hasher);
    const timer = startUpkeep({
      place,
      index,
      scanner,
      cacheFile: this.cacheFile,
      checkRoot: () => this.checkRoot(),
      isWriting: () => this.writes.size > 0,
      noticed: (notice) => {
        this.notice = notice;
        this.events.emit("notice");
      },
    });
    const identity = identityOf(root);
    const opened: Opened = { identity, place, boundary, index, hasher, incoming, scanner, writing, timer };
    this.opened = opened;
    return opened;
  }

  private checkRoot(): boolean {
    if (!this.opened) return false;
    const { root } = this.options;
    try {
      if (identityOf(root) !== this.opened.identity) throw new Error(`${root} has been replaced by another folder.`);
      if (this.tree.size > MAX_ENTRIES) {
        throw new Error(`${root} holds over ${MAX_ENTRIES} files and folders. Name some in .towlineignore.`);
      }
      return true;
    } catch (error) {
      this.lose(messageOf(error));
      return false;
    }
  }

  private lose(failure: string): void {
    this.failure = failure;
    this.shut();
    this.events.emit("lost");
  }

  /** The old index is left to what still works on it, and nobody hears of it again. */
  private shut(): void {
    if (!this.opened) return;
    clearInterval(this.opened.timer);
    this.opened.scanner.stop();
    this.opened = undefined;
    this.notice = undefined;
    this.tree.listener = undefined;
    this.tree = new FolderIndex();
    this.loaded = undefined;
    this.changes = [];
  }

  private current(): Opened {
    if (!this.opened) throw new Error(this.failure);
    return this.opened;
  }

  private holding(path: string, entry: Entry): Opened {
    const opened = this.current();
    if (!isFile(entry) || opened.index.get(path) !== entry) throw new Stale();
    return opened;
  }

  private whileWriting<T>(work: Promise<T>): Promise<T> {
    this.writes.add(work);
    return work.finally(() => this.writes.delete(work));
  }

  private publishSoon(): void {
    if (this.publishing) return;
    this.publishing = true;
    setImmediate(() => {
      this.publishing = false;
      this.publish();
    });
  }

  private publish(): void {
    const { changes } = this;
    this.changes = [];
    if (this.opened) this.events.emit("changes", changes);
  }
}
