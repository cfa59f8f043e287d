import { statSync } from "node:fs";
import type { WebSocket } from "ws";
import { LISTING_PAGE, lineCalls, type Manifest } from "../../../protocol/move-contract.ts";
import type { Files } from "../../../protocol/replica.ts";
import { isPrivate } from "../../../replica/disk/content.ts";
import { Channel } from "../../../replica/wire/channel.ts";
import { moveNotes } from "../../../state/moves.ts";
import type { SessionRecord } from "../../../state/sessions.ts";
import { digestsPath, fingerprintOf, inventoryOf, knownParcel } from "./belongings.ts";
import { digestOfLists, listingOf, type Parcel } from "./parcel.ts";
import type { Permit } from "./repository.ts";
import { whereaboutsOf } from "./survey.ts";

/** A ceiling that is lowered stops the reading within this long. */
const ADMITTED_MS = 100;

export interface Leaver {
  /** The session's record, or the refusal if the link may no longer have it. */
  admit(): SessionRecord;
  permit: Permit;
}

/** The source's side of one move. It only ever reads. */
export class Departure {
  private parcel?: Parcel;
  private folder?: string;
  private listing: Files = [];
  private scanning: Promise<unknown> = Promise.resolve();
  private line?: Channel<typeof lineCalls, Record<string, never>>;

  constructor(
    readonly move: string,
    private readonly include: string[],
    private readonly leaver: Leaver,
  ) {}

  serve(socket: WebSocket, compress: boolean): void {
    let admitted = Number.NEGATIVE_INFINITY;
    const parcel = (): Parcel => {
      if (performance.now() - admitted > ADMITTED_MS) {
        const { dir, worktree } = this.leaver.admit();
        this.leaver.permit(worktree?.repository ?? this.folder ?? dir);
        admitted = performance.now();
      }
      if (!this.parcel) throw new Error("The manifest comes first.");
      return this.parcel;
    };
    this.close();
    this.line = new Channel(socket, {}, lineCalls, {
      manifest: () => {
        const manifest = this.scanning.then(() => this.manifest());
        this.scanning = manifest.catch(() => {});
        return manifest;
      },
      listing: ({ from }) => parcel() && { files: this.listing.slice(from, from + LISTING_PAGE) },
      read: ({ files }) => parcel().read(files),
      digests: ({ path, entry }) => parcel().digests(path, entry),
      readBlock: async ({ path, entry, index }) => ({ data: await parcel().readBlock(path, entry, index) }),
    });
    const { line } = this;
    line.compress = compress;
    void line.closed.then(() => {
      if (this.line === line) this.line = undefined;
    });
  }

  get isServing(): boolean {
    return this.line !== undefined;
  }

  close(): void {
    this.line?.close("the move is over");
  }

  /** Spares a move back the reading of every file. */
  async saveDigests(link: string, id: string): Promise<void> {
    await this.parcel?.index.save(digestsPath(link, id)).catch(() => {});
  }

  private async manifest(): Promise<Manifest> {
    const { admit, permit } = this.leaver;
    const record = admit();
    const where = await whereaboutsOf(record, this.include, permit);
    const inventory = await inventoryOf(record.id, where, permit);
    this.parcel ??= await knownParcel(record.link, record.id);
    await this.parcel.scan(inventory);
    this.folder = where.folder;
    this.listing = listingOf(this.parcel.index);
    const repositories: Manifest["repositories"] = [];
    for (const [folder, repository] of inventory.repositories)
      repositories.push([folder, (await repository.settings()).kept]);
    if (record.moving === this.move) {
      const kept = { ...where, fingerprint: await fingerprintOf(this.parcel, inventory) };
      await moveNotes(record.link, record.id).update((notes) => Object.assign(notes, { kept }));
    }
    return {
      passport: where.passport,
      held: record.moving,
      repositories,
      private: isPrivate(statSync(where.folder)),
      entries: this.listing.length,
      digest: digestOfLists(this.listing),
    };
  }
}
