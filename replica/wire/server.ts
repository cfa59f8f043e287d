import type { WebSocket } from "ws";
import {
  type Changes,
  driverCalls,
  type Files,
  REPLICA_VERSION,
  type Rules,
  replicaCalls,
} from "../../protocol/replica.ts";
import type { Hold } from "../../protocol/sync-files.ts";
import { readFiles } from "../disk/content.ts";
import { isFile, sizeOf } from "../entry.ts";
import type { Replica } from "../folder/replica.ts";
import { childPath } from "../relative-path.ts";
import { Slices } from "../slices.ts";
import { Channel, type Handlers } from "./channel.ts";
import { fingerprint, inMessages } from "./listing.ts";

const OFFERED_CHANGES = 16;
const OFFERED_BYTES = 256 * 1024;
const MAX_HISTORY = 250_000;

export interface ServerOptions {
  readOnly?: boolean;
  onHolds?(): void;
}

/** Serves a folder to the end that decides, for as long as the socket lasts. */
export class ReplicaServer {
  readonly channel: Channel<typeof replicaCalls, typeof driverCalls>;
  /** The deletions that the other end holds back. */
  holds: Hold[] = [];
  /** Changes that came while the listing was being sent. */
  private backlog?: Changes[];
  private toldScanning = false;
  private isClosed = false;
  /** What the other end has just written, whose content it has no use for. */
  private readonly applying = new Set<string>();

  constructor(
    private readonly replica: Replica,
    socket: WebSocket,
    private readonly options: ServerOptions = {},
  ) {
    this.channel = new Channel(socket, driverCalls, replicaCalls, this.handlers());
    const lost = (): void => void this.channel.notify("lost", {});
    replica.events.on("lost", lost).on("notice", this.tellNotice);
    void this.channel.closed.then(() => {
      replica.events.off("lost", lost).off("notice", this.tellNotice).off("changes", this.tell);
      this.backlog = undefined;
      this.isClosed = true;
    });
  }

  private handlers(): Handlers<typeof replicaCalls> {
    const { replica } = this;
    const done = (): Record<string, never> => ({});
    const writable = (): Replica => {
      if (this.options.readOnly) throw new Error("This folder is only copied from.");
      return replica;
    };
    return {
      describe: ({ version, compress }) => {
        if (version !== REPLICA_VERSION) throw new Error("The two ends sync in different ways. Run: towline upgrade");
        this.channel.compress = compress;
        return replica.describe();
      },
      open: ({ rules, known }) => this.open(rules, new Set(known)).then(done),
      rescan: () => replica.rescan().then(done),
      recheck: ({ paths }) => replica.recheck(paths).then(done),
      read: ({ files }) => replica.read(files),
      apply: async ({ operations, data }) => {
        const paths = operations.slice(0, OFFERED_CHANGES).map(({ path }) => path);
        for (const path of paths) this.applying.add(path);
        try {
          return { failures: await writable().apply(operations, data) };
        } finally {
          for (const path of paths) this.applying.delete(path);
        }
      },
      digests: ({ path, entry }) => replica.digests(path, entry),
      stage: async ({ path, entry, data }) => ({ missing: await writable().stage(path, entry, data) }),
      readBlock: async ({ path, entry, index }) => ({ data: await replica.readBlock(path, entry, index) }),
      writeBlock: ({ path, index, data }) => writable().writeBlock(path, index, data).then(done),
      version: ({ path }) => replica.version(path),
      history: async ({ path }) => {
        const entries = await replica.history(path);
        if (entries.length <= MAX_HISTORY) return { entries };
        throw new Error(`The workspace's trash has over ${MAX_HISTORY} entries there. Name a folder inside it.`);
      },
      restore: ({ ids, onlyMissing }) => writable().restore(ids, onlyMissing),
      holds: ({ holds }) => {
        this.holds = holds;
        this.options.onHolds?.();
        return {};
      },
    };
  }

  private async open(rules: Rules, known: Set<string>): Promise<void> {
    const { replica, channel } = this;
    replica.events.off("changes", this.tell);
    await replica.open(rules);
    if (this.isClosed) return;
    const backlog: Changes[] = [];
    this.backlog = backlog;
    replica.events.off("changes", this.tell).on("changes", this.tell);
    const slices = new Slices();
    let listings: Changes = [];
    for (const [folder, children] of replica.tree.folders) {
      if (known.size === 0 || !known.has(fingerprint(folder, children))) listings.push([folder, [...children]]);
      if (!slices.isOver) continue;
      await this.sendListings(listings);
      listings = [];
      await slices.next();
    }
    await this.sendListings(listings);
    void channel.notify("listing", { changes: [], last: true });
    this.backlog = undefined;
    this.toldScanning = !replica.isScanning;
    this.tell(backlog.flat());
    this.tellNotice();
  }

  private async sendListings(listings: Changes): Promise<void> {
    if (listings.length === 0) return;
    for (const changes of inMessages(listings)) await this.channel.notify("listing", { changes, last: false });
  }

  private readonly tell = (all: Changes): void => {
    const scanning = this.replica.isScanning;
    if (this.backlog) this.backlog.push(all);
    if (this.backlog || (all.length === 0 && scanning === this.toldScanning)) return;
    this.toldScanning = scanning;
    const files = this.worthOffering(all);
    const contents = files.length > 0 ? readFiles({ root: this.replica.options.root, files }) : {};
    const messages = [...inMessages(all)];
    for (const changes of messages) {
      const more = changes !== messages.at(-1);
      void this.channel.notify("changes", { changes, scanning: scanning || more, more, files, ...contents });
    }
  };

  private readonly tellNotice = (): void => void this.channel.notify("notice", { message: this.replica.notice });

  /** The files of a small edit. Beside a deletion they may be a rename, which needs no content. */
  private worthOffering(changes: Changes): Files {
    if (changes.reduce((count, [, children]) => count + children.length, 0) > OFFERED_CHANGES) return [];
    const files: Files = [];
    for (const [folder, children] of changes) {
      for (const [name, entry] of children) {
        const path = childPath(folder, name);
        if (entry === null) return [];
        if (isFile(entry) && !this.applying.has(path) && this.replica.tree.get(path) === entry)
          files.push([path, entry]);
      }
    }
    return files.reduce((bytes, [, entry]) => bytes + sizeOf(entry), 0) <= OFFERED_BYTES ? files : [];
  }
}
