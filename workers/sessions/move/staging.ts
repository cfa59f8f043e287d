import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Operation } from "../../../protocol/replica.ts";
import type { Step } from "../../../replica/disk/apply.ts";
import { PARTIAL_PREFIX } from "../../../replica/disk/partial.ts";
import { isSmall, runSized } from "../../../replica/disk/pool.ts";
import { discard, type Place, TEMPORARY_PREFIX } from "../../../replica/disk/staging.ts";
import type { Failures } from "../../../replica/endpoint.ts";
import { type Entry, isFile, withExecutable } from "../../../replica/entry.ts";
import { Incoming } from "../../../replica/folder/incoming.ts";
import { describePlace } from "../../../replica/folder/root.ts";
import { batchedBytes, STALE, travelsInBlocks } from "../../../replica/operation.ts";
import { onDisk } from "../../../replica/relative-path.ts";
import type { Tree } from "../../../replica/tree.ts";
import { walkPlain } from "./inventory.ts";
import { listingOf, Parcel } from "./parcel.ts";

export const STAGING = `${TEMPORARY_PREFIX}move`;
const NO_RULES = { ignore: [], include: [] };

/** The verified files of a move, by their path in its tree. */
export const stagedPath = (folder: string, file = ""): string => onDisk(path.join(folder, STAGING, "tree"), file);

/** Where files wait, inside the folder that they are for, until the session is this machine's. */
export class Staging {
  private readonly incoming: Incoming;

  private constructor(
    readonly place: Place,
    private readonly parcel: Parcel,
  ) {
    this.incoming = new Incoming(place, parcel.index, parcel.hasher);
  }

  /** What an earlier attempt left is read again, and counts as far as it verifies. */
  static async open(folder: string): Promise<Staging> {
    const [top, root] = [path.join(folder, STAGING), stagedPath(folder)];
    mkdirSync(root, { recursive: true, mode: 0o700 });
    writeFileSync(path.join(top, ".gitignore"), "*\n");
    const place = describePlace(root, top);
    for (const name of readdirSync(place.staging))
      if (!name.startsWith(PARTIAL_PREFIX)) discard(path.join(place.staging, name));
    const parcel = new Parcel();
    await parcel.scan({ walk: (taker) => walkPlain("", root, taker), locate: (file) => onDisk(root, file) });
    return new Staging(place, parcel);
  }

  /** Drops all that is not wanted as it is, and gives what is missing. */
  plan(wanted: Tree): Operation[] {
    const { index } = this.parcel;
    const plain = (entry?: Entry): Entry | undefined =>
      this.place.modeless && entry && isFile(entry) ? withExecutable(entry, false) : entry;
    for (const [file, entry] of listingOf(index)) {
      if (plain(wanted.get(file)) === plain(entry) || !index.set(file, undefined)) continue;
      discard(onDisk(this.place.root, file));
    }
    return listingOf(wanted).flatMap(([path, entry]) => (index.get(path) === undefined ? { path, entry } : []));
  }

  async apply(operations: Operation[], data: Uint8Array): Promise<Failures> {
    let end = 0;
    const steps = operations.map((operation): Step => {
      const offset = end;
      end += batchedBytes(operation);
      if (!travelsInBlocks(operation)) return { ...operation, offset };
      return { ...operation, offset, staged: this.incoming.take(operation.path, operation.entry) };
    });
    if (steps.some((step) => travelsInBlocks(step) && !step.staged)) return steps.map((_, at) => [at, STALE]);
    const job = { place: this.place, rules: NO_RULES, steps, data };
    const results = await runSized("applySteps", job, isSmall(steps.length, end));
    const failures: Failures = [];
    for (const [at, { path, entry }] of steps.entries()) {
      const result = results[at];
      if (typeof result === "string") failures.push([at, result]);
      else this.parcel.index.set(path, entry, result);
    }
    return failures;
  }

  /** A file keeps its stamp when the folder around it is put in place. */
  saveDigests(file: string): Promise<void> {
    return this.parcel.index.save(file);
  }

  stage(file: string, entry: Entry, digests: Uint8Array): Promise<number[]> {
    return this.incoming.stage(file, entry, digests);
  }

  writeBlock(file: string, index: number, data: Uint8Array): Promise<void> {
    return this.incoming.writeBlock(file, index, data);
  }
}
