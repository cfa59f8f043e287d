// A project's notes at the hub: plain files, which each machine that works on the project syncs with.
import { lstatSync, mkdirSync, readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import path from "node:path";
import type { WebSocket } from "ws";
import { unlessMissing } from "../../../platform/errors.ts";
import { readWhole, realPathIn, textOf, versionOf, writeWhole } from "../../../platform/versioned-file.ts";
import { MAX_NOTE_BYTES, type Note } from "../../../protocol/api/projects.ts";
import { MAX_LISTED } from "../../../protocol/session-work.ts";
import { Replica } from "../../../replica/folder/replica.ts";
import { trashIn } from "../../../replica/folder/root.ts";
import { DEFAULT_IGNORES, Ignores } from "../../../replica/ignores.ts";
import { childPath } from "../../../replica/relative-path.ts";
import { Trash } from "../../../replica/trash.ts";
import { ReplicaServer } from "../../../replica/wire/server.ts";

const FOLDER = { recursive: true, mode: 0o700 };
const ignores = new Ignores({ ignore: [DEFAULT_IGNORES], include: [] });

export class Notes {
  private readonly replica: Replica;
  private readonly servers = new Set<ReplicaServer>();
  private closing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly root: string,
    private readonly stateFolder: string,
    onChange: () => void,
  ) {
    this.replica = new Replica({ root, stateFolder });
    this.replica.events.setMaxListeners(0).on("changes", (changes) => changes.length > 0 && onChange());
    // A folder that was deleted is made anew, and the machines then fill it.
    this.replica.events.on("lost", () => void mkdir(root, FOLDER).catch(() => {}));
  }

  serve(socket: WebSocket): void {
    mkdirSync(this.root, FOLDER);
    const server = new ReplicaServer(this.replica, socket);
    this.servers.add(server);
    void server.channel.closed.then(() => {
      this.servers.delete(server);
      if (this.servers.size === 0) this.closing = this.replica.close().catch(() => {});
    });
  }

  list(): Note[] {
    const notes: Note[] = [];
    const folders = [""];
    for (const folder of folders) {
      for (const name of unlessMissing(() => readdirSync(path.join(this.root, folder))) ?? []) {
        const note = childPath(folder, name);
        const stats = lstatSync(path.join(this.root, note), { throwIfNoEntry: false });
        if (!stats || ignores.matches(note, stats.isDirectory())) continue;
        if (stats.isDirectory()) folders.push(note);
        else if (stats.isFile()) notes.push({ path: note, size: stats.size, modified: Math.round(stats.mtimeMs) });
        if (notes.length > MAX_LISTED)
          throw new Error(
            `The project has over ${MAX_LISTED} notes, which is too many to list. They are in ${this.root}.`,
          );
      }
    }
    return notes.sort((one, other) => one.path.localeCompare(other.path));
  }

  async read(note: string): Promise<{ content: string; version: string }> {
    const bytes = await readWhole(this.resolve(note), MAX_NOTE_BYTES);
    const content = textOf(bytes);
    if (content === undefined) throw new Error(`${note} is not text. It is in ${this.root} on the hub's computer.`);
    return { content, version: versionOf(bytes) };
  }

  write(note: string, content: string, expected?: string): Promise<string> {
    return writeWhole(this.resolve(note), Buffer.from(content), MAX_NOTE_BYTES, expected);
  }

  delete(note: string): void {
    const file = this.resolve(note);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error(`There is no note called ${note}.`);
    new Trash(trashIn(this.stateFolder)).take(file, note, "deleted", stats, stats.size);
  }

  async close(): Promise<void> {
    for (const { channel } of this.servers) channel.close("the hub is stopping");
    await Promise.all([this.closing, this.replica.close()]);
  }

  private resolve(note: string): string {
    const file = path.join(this.root, note);
    if (realPathIn(this.root, note) !== file) throw new Error(`${note} leads through a link. Name the note itself.`);
    const steps = note.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
    const ignored = steps.find((step) => ignores.matches(step, step !== note));
    if (ignored) throw new Error(`Sync never carries ${ignored}, so no machine would get it. Choose another name.`);
    return file;
  }
}
