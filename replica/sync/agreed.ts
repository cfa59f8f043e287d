import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Changes, Operation } from "../../protocol/replica.ts";
import type { Hold, Side } from "../../protocol/sync-files.ts";
import type { Entry } from "../entry.ts";
import { lineOf, readRecords, writeRecords } from "../record-file.ts";
import { nameOf, parentOf } from "../relative-path.ts";
import { addChange, Tree } from "../tree.ts";

const FORMAT = "towline agreed 1";

/** A hold, with the counts that caused it. They are frozen, so that neither time nor new files lift it. */
export interface Held {
  reason: Hold["reason"];
  deletedBefore: number;
  total: number;
}

interface Facts {
  identities: Partial<Record<Side, string>>;
  held: Partial<Record<Side, Held>>;
}

type Intent = [path: string, entry: Entry | null];

interface Line {
  facts?: Facts;
  changes?: Changes;
  /** Operations that were sent, and may have been done although no answer came. */
  intents?: [side: Side, intents: Intent[]];
  settled?: string[];
}

/** The state on which both sides last agreed, kept as a journal. Without it nothing is deleted or overwritten. */
export class Agreed {
  readonly tree = new Tree();
  facts: Facts = { identities: {}, held: {} };
  private readonly file: string;
  private readonly intents = new Map<string, [side: Side, entry: Entry | undefined]>();
  private changes: Changes = [];
  private settled: string[] = [];
  private unwritten = "";
  private journalled = 0;
  private compacting?: Promise<void>;

  constructor(private readonly stateFolder: string) {
    this.file = join(stateFolder, "agreed.jsonl");
  }

  async load(): Promise<void> {
    mkdirSync(this.stateFolder, { recursive: true, mode: 0o700 });
    const found = await readRecords<Line>(this.file, FORMAT, ({ facts, changes = [], intents, settled = [] }) => {
      this.facts = facts ?? this.facts;
      this.tree.apply(changes);
      for (const [, children] of changes) this.journalled += children.length;
      for (const path of settled) this.intents.delete(path);
      if (intents) for (const [path, entry] of intents[1]) this.intents.set(path, [intents[0], entry ?? undefined]);
    });
    if (!found) await writeRecords(this.file, FORMAT, []);
  }

  set(path: string, entry: Entry | undefined): void {
    if (!this.tree.set(path, entry)) return;
    addChange(this.changes, parentOf(path), nameOf(path), entry);
    this.journalled++;
  }

  saveFacts(): void {
    this.save({ facts: this.facts });
  }

  intend(side: Side, operations: Operation[]): void {
    const intents = operations.flatMap(({ path, entry, from }): Intent[] => [
      [path, entry ?? null],
      ...(from === undefined ? [] : [[from, null] as Intent]),
    ]);
    for (const [path, entry] of intents) this.intents.set(path, [side, entry ?? undefined]);
    this.save({ intents: [side, intents] });
  }

  settle(path: string): void {
    if (this.intents.delete(path)) this.settled.push(path);
  }

  /** An operation whose answer was lost counts as agreed if its side now holds what it was to write. */
  recover(trees: Record<Side, Tree>): void {
    for (const [path, [side, entry]] of this.intents) {
      if (trees[side].get(path) === entry) this.set(path, entry);
      this.settle(path);
    }
    this.save();
  }

  /** What a full disk refuses is kept and written with the next line. A journal that lags is safe: both sides then hold the same. */
  save(line?: Line): void {
    const { changes, settled } = this;
    if (changes.length + settled.length > 0) this.unwritten += lineOf({ changes, settled });
    if (line) this.unwritten += lineOf(line);
    [this.changes, this.settled] = [[], []];
    if (this.unwritten === "" || this.compacting) return;
    try {
      appendFileSync(this.file, this.unwritten);
      this.unwritten = "";
    } catch {
      return;
    }
  }

  /** Rewrites a journal that has outgrown its tree. Lines saved meanwhile follow it, and replaying them does no harm. */
  compact(): Promise<void> | undefined {
    if (this.compacting || this.intents.size > 0 || this.journalled < 2 * this.tree.size + 10_000)
      return this.compacting;
    this.journalled = this.tree.size;
    this.compacting = writeRecords(this.file, FORMAT, this.lines())
      .catch(() => {})
      .then(() => {
        this.compacting = undefined;
        this.save();
      });
    return this.compacting;
  }

  private *lines(): Generator<Line> {
    yield { facts: this.facts };
    for (const [folder, children] of this.tree.folders) yield { changes: [[folder, [...children]]] };
  }
}
