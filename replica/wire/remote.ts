import { EventEmitter } from "node:events";
import type { WebSocket } from "ws";
import {
  type Changes,
  type Contents,
  type Description,
  driverCalls,
  type Files,
  MAX_ENTRIES,
  type Operation,
  REPLICA_VERSION,
  type Rules,
  replicaCalls,
} from "../../protocol/replica.ts";
import type { Trashed, Version } from "../../protocol/sync-files.ts";
import type { Endpoint, EndpointEvents, Failures } from "../endpoint.ts";
import { type Entry, sizeOf } from "../entry.ts";
import type { Restored } from "../restore.ts";
import { Slices } from "../slices.ts";
import { Tree } from "../tree.ts";
import { Channel } from "./channel.ts";
import { fingerprint } from "./listing.ts";

interface Options {
  compress: boolean;
  /** The likeliest state of the folder. Only the folders that differ from it are sent. */
  guess(): Tree;
  /** The other end confirms the deletions held for it. */
  confirm(): Promise<number>;
}

/** A folder behind a socket, whose tree is mirrored here. */
export class RemoteReplica implements Endpoint {
  readonly events = new EventEmitter<EndpointEvents>();
  readonly channel: Channel<typeof driverCalls, typeof replicaCalls>;
  tree = new Tree();
  isScanning = false;
  notice: string | undefined;
  /** While opening, the names that have been listed in each folder. */
  private listed?: Map<string, Set<string>>;
  /** Changes are taken in whole: half of them could show a folder as empty. */
  private partial: Changes = [];
  private partialCount = 0;
  private readonly offered = new Map<string, { entry: Entry; data: Uint8Array; isPrivate: boolean }>();

  constructor(
    socket: WebSocket,
    private readonly options: Options,
  ) {
    this.channel = new Channel(socket, replicaCalls, driverCalls, {
      listing: ({ changes, last }) => this.takeListing(changes, last),
      changes: ({ changes, scanning, more, files, data, private: secret = [] }) => {
        if (data) this.takeOffer(files, { data, private: secret });
        return this.takeChanges(changes, scanning, more);
      },
      notice: ({ message }) => {
        this.notice = message;
        this.events.emit("notice");
        return {};
      },
      lost: () => {
        this.events.emit("lost");
        return {};
      },
      confirm: async () => ({ files: await options.confirm() }),
    });
    this.channel.compress = options.compress;
  }

  describe(): Promise<Description> {
    return this.channel.call("describe", { version: REPLICA_VERSION, compress: this.options.compress });
  }

  async open(rules: Rules): Promise<void> {
    this.listed = new Map();
    this.tree = this.options.guess().clone();
    const known: string[] = [];
    const slices = new Slices();
    for (const [folder, children] of this.tree.size > 0 ? this.tree.folders : []) {
      known.push(fingerprint(folder, children));
      if (slices.isOver) await slices.next();
    }
    await this.channel.call("open", { rules, known });
  }

  async rescan(): Promise<void> {
    await this.channel.call("rescan", {});
  }

  async recheck(paths: string[]): Promise<void> {
    await this.channel.call("recheck", { paths });
  }

  async read(files: Files): Promise<Contents> {
    const offers = files.flatMap(([path, entry]) => {
      const offer = this.offered.get(path);
      this.offered.delete(path);
      return offer?.entry === entry ? [offer] : [];
    });
    if (offers.length < files.length) return this.channel.call("read", { files });
    return {
      data: Buffer.concat(offers.map(({ data }) => data)),
      private: offers.flatMap(({ isPrivate }, index) => (isPrivate ? [index] : [])),
    };
  }

  async apply(operations: Operation[], data: Uint8Array): Promise<Failures> {
    return (await this.channel.call("apply", { operations, data })).failures;
  }

  digests(path: string, entry: Entry): Promise<{ data: Uint8Array; private: boolean }> {
    return this.channel.call("digests", { path, entry });
  }

  async stage(path: string, entry: Entry, data: Uint8Array): Promise<number[]> {
    return (await this.channel.call("stage", { path, entry, data })).missing;
  }

  async readBlock(path: string, entry: Entry, index: number): Promise<Uint8Array> {
    return (await this.channel.call("readBlock", { path, entry, index })).data;
  }

  async writeBlock(path: string, index: number, data: Uint8Array): Promise<void> {
    await this.channel.call("writeBlock", { path, index, data });
  }

  version(path: string): Promise<Version> {
    return this.channel.call("version", { path });
  }

  async history(path: string): Promise<Trashed[]> {
    return (await this.channel.call("history", { path })).entries;
  }

  restore(ids: string[], onlyMissing: boolean): Promise<Restored> {
    return this.channel.call("restore", { ids, onlyMissing });
  }

  private takeListing(changes: Changes, last: boolean): Record<string, never> {
    const { listed, tree } = this;
    if (!listed) throw new Error("a listing came unasked");
    tree.apply(changes);
    this.checkSize();
    for (const [folder, children] of changes) {
      if (!tree.folders.has(folder)) continue;
      const names = listed.get(folder) ?? new Set();
      for (const [name] of children) names.add(name);
      listed.set(folder, names);
    }
    if (!last) return {};
    for (const [folder, names] of listed) {
      for (const name of tree.children(folder).keys()) if (!names.has(name)) tree.setChild(folder, name, undefined);
    }
    this.listed = undefined;
    return {};
  }

  private takeChanges(changes: Changes, scanning: boolean, more: boolean): Record<string, never> {
    // What is told before a listing ends belongs to the tree that the listing replaces.
    if (this.listed) return {};
    for (const run of changes) {
      this.partial.push(run);
      this.partialCount += run[1].length + 1;
    }
    this.checkSize();
    if (more) return {};
    const whole = this.partial;
    [this.partial, this.partialCount] = [[], 0];
    this.tree.apply(whole);
    this.isScanning = scanning;
    this.events.emit("changes", whole);
    return {};
  }

  private takeOffer(files: Files, { data, private: secret }: Contents): void {
    this.offered.clear();
    let offset = 0;
    for (const [index, [path, entry]] of files.entries()) {
      const part = data.subarray(offset, offset + sizeOf(entry));
      offset += part.length;
      this.offered.set(path, { entry, data: part, isPrivate: secret.includes(index) });
    }
  }

  private checkSize(): void {
    if (this.tree.size + this.partialCount > 2 * MAX_ENTRIES) throw new Error(`over ${MAX_ENTRIES} files and folders`);
  }
}
