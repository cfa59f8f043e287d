import type { WebSocket } from "ws";
import { sleep } from "../../../platform/time.ts";
import { lineCalls, type Manifest, type Receipt } from "../../../protocol/move-contract.ts";
import { MAX_ENTRIES, type Operation } from "../../../protocol/replica.ts";
import { FOLDER, IGNORED, isFile, isProblem, textOf } from "../../../replica/entry.ts";
import { STALE } from "../../../replica/operation.ts";
import { parentOf } from "../../../replica/relative-path.ts";
import { Meter } from "../../../replica/sync/meter.ts";
import { type Ledger, type Sender, Transfer } from "../../../replica/sync/transfer.ts";
import { Tree } from "../../../replica/tree.ts";
import { Channel } from "../../../replica/wire/channel.ts";
import { type ArrivalNote, moveNotes } from "../../../state/moves.ts";
import { Admission } from "./admission.ts";
import { digestsPath, nativeOf } from "./belongings.ts";
import { checkConversation } from "./destination.ts";
import { inWork } from "./inventory.ts";
import { OldCopy } from "./old-copy.ts";
import { listingOf } from "./parcel.ts";
import type { Permit } from "./repository.ts";
import { Staging } from "./staging.ts";

type Line = Channel<Record<string, never>, typeof lineCalls>;
type Failure = [file: string, message: string];

/** A folder that is still being written to after this many looks is given up on. */
const FINAL_LOOKS = 6;
const LOOK_GAP_MS = 100;

/** The destination's side of one move. It asks for what it lacks, and verifies each byte against the listing. */
export class Arrival {
  private meter = new Meter();
  private sent = 0;
  private staging?: Staging;
  private listed?: { manifest: Manifest; tree: Tree };
  private failures: Failure[] = [];

  constructor(
    private readonly link: string,
    private readonly id: string,
    readonly note: ArrivalNote,
    private readonly permit: Permit,
    private old: OldCopy | undefined,
  ) {}

  /** The bytes in it are those since the last receipt. */
  receipt(): Receipt {
    const { sent } = this;
    this.sent = 0;
    return { progress: this.meter.read(), sent };
  }

  async receive(socket: WebSocket, final: boolean, signal: AbortSignal): Promise<void> {
    const line: Line = new Channel(socket, lineCalls, {}, {});
    const hangUp = (): void => line.close("the move was interrupted");
    signal.addEventListener("abort", hangUp);
    try {
      signal.throwIfAborted();
      await (final ? this.finish(line, signal) : this.pass(line, signal));
    } finally {
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  /** Spares the next move the reading of every file. A folder that is returned into has its digests already. */
  async saveDigests(): Promise<void> {
    if (!this.note.returns) await this.staging?.saveDigests(digestsPath(this.link, this.id)).catch(() => {});
  }

  /** It is done when a new look at the source finds nothing more to fetch. */
  private async finish(line: Line, signal: AbortSignal): Promise<void> {
    for (let looks = 1; (await this.pass(line, signal)) !== "settled"; looks++) {
      if (looks > 1) await sleep(LOOK_GAP_MS, signal);
      if (looks < FINAL_LOOKS) continue;
      const [file = "its folder"] = this.failures[0] ?? [];
      throw new Error(
        `Something outside the session keeps changing ${inWork(file) ?? file}. Stop that, and move again.`,
      );
    }
    const { link, id, note, listed } = this;
    if (listed?.manifest.held !== note.move) throw new Error("The other machine has not stopped the session.");
    let removals: string[] = [];
    if (note.returns) {
      this.old = await OldCopy.find(link, id, this.permit, this.old);
      if (!this.old || this.old.obstacle) throw new Error(`${note.folder} was changed during the move. Move again.`);
      // A `git status` or a repack here may have changed what was counted on.
      await this.fetch(line, listed.tree, signal);
      if (this.failures.length > 0) throw new Error("The session's files were changed during the move. Move again.");
      removals = this.old.removals(listed.tree);
    }
    await checkConversation(link, id, note.folder, listed.manifest.passport);
    const arrival = { ...note, sealed: { manifest: listed.manifest, removals } };
    await moveNotes(link, id).update((notes) => Object.assign(notes, { arrival }));
  }

  private async pass(line: Line, signal: AbortSignal): Promise<"settled" | "changed"> {
    const manifest = await line.call("manifest", {});
    const { listed } = this;
    const isSame = (name: "digest" | "passport" | "repositories"): boolean =>
      JSON.stringify(listed?.manifest[name]) === JSON.stringify(manifest[name]);
    const isKnown = listed !== undefined && isSame("digest") && isSame("passport") && isSame("repositories");
    const tree = isKnown ? listed.tree : await this.list(line, manifest);
    const wasWhole = isKnown && this.failures.length === 0;
    this.listed = { manifest, tree };
    if (wasWhole) return "settled";
    await this.fetch(line, tree, signal);
    return "changed";
  }

  private async list(line: Line, manifest: Manifest): Promise<Tree> {
    const admission = new Admission(manifest, await nativeOf(this.note.folder, manifest.passport));
    if (manifest.entries > MAX_ENTRIES) throw new Error(`A move takes at most ${MAX_ENTRIES} files and folders.`);
    while (admission.tree.size < manifest.entries) {
      const { files } = await line.call("listing", { from: admission.tree.size });
      if (files.length === 0) throw new Error("The other machine's listing is cut short.");
      for (const [file, entry] of files) admission.add(file, entry);
    }
    return admission.finish();
  }

  private async fetch(line: Line, tree: Tree, signal: AbortSignal): Promise<void> {
    const [old, meter] = [this.old, new Meter()];
    const failures: Failure[] = [];
    this.failures = [["", STALE]];
    this.staging ??= await Staging.open(this.note.folder);
    const puts = this.staging.plan(this.needed(tree, failures));
    const ledger: Ledger = {
      signal,
      sending() {},
      moved: (bytes) => meter.moved(bytes),
      finished(operations, failed) {
        meter.finished(operations);
        for (const [at, message] of failed) failures.push([operations[at]?.path ?? "", message]);
      },
    };
    meter.planned(puts);
    if (puts.length > 0) this.meter = meter;
    const isHere = ({ path, entry }: Operation): boolean => isFile(entry) && Boolean(old?.holds(path, entry));
    const afar = puts.filter((put) => !isHere(put));
    await new Transfer(this.senderOn(line), this.staging, ledger).run(afar, []);
    if (old) await new Transfer(old.parcel, this.staging, ledger).run(puts.filter(isHere), []);
    const [file, message] = failures.find(([, message]) => message !== STALE) ?? [];
    // The engine's remedies are for a sync.
    if (file) throw new Error(`${inWork(file) ?? file} cannot be moved. ${message?.replace(/(?<=\.) .*/s, "")}`);
    if (old && failures.length > 0) this.old = await OldCopy.find(this.link, this.id, this.permit, old);
    this.failures = failures;
  }

  /** What must be staged: all of it, but for what is already in the folder that the session returns into. */
  private needed(tree: Tree, failures: Failure[]): Tree {
    const needed = new Tree();
    const add = (file: string, entry: string): void => {
      if (!needed.folders.has(parentOf(file))) add(parentOf(file), FOLDER);
      needed.set(file, entry);
    };
    for (const [file, entry] of listingOf(tree)) {
      const isInPlace = this.note.returns && inWork(file) !== undefined && this.old?.holds(file, entry);
      if (isProblem(entry)) failures.push([file, textOf(entry)]);
      else if (entry !== IGNORED && !isInPlace) add(file, entry);
    }
    return needed;
  }

  private senderOn(line: Line): Sender {
    const shared = new Map<string, ((index: number) => Promise<Uint8Array> | undefined) | undefined>();
    const counted = <Answer extends { data: Uint8Array }>(answer: Answer): Answer => {
      this.sent += answer.data.length;
      return answer;
    };
    return {
      recheck: async () => {},
      read: async (files) => counted(await line.call("read", { files })),
      digests: async (path, entry) => {
        const answer = await line.call("digests", { path, entry });
        shared.set(path, await this.old?.sharedBlocks(path, answer.data));
        return answer;
      },
      readBlock: async (path, entry, index) =>
        shared.get(path)?.(index) ?? counted(await line.call("readBlock", { path, entry, index })).data,
    };
  }
}
