// Which of Mutagen's changes must wait. Alone, it takes a replaced or half-emptied workspace for a list of deletions.
import { readFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";
import { unlessMissing } from "../../../platform/errors.ts";
import { type Hold, holdSchema, otherSide, type Side, sideSchema } from "../../../protocol/sync-files.ts";
import { FOLDER, fileEntry } from "../../../replica/entry.ts";
import { type Change, type Item, isLeafItem, KIND } from "../../../replica/mutagen/messages.ts";
import { DeletionGuard } from "../../../replica/sync/deletion-guard.ts";
import { Tree } from "../../../replica/tree.ts";

const heldSchema = z.object({ reason: holdSchema.shape.reason, deletedBefore: z.number(), total: z.number() });
const factsSchema = z.object({
  format: z.literal(1),
  identities: z.partialRecord(sideSchema, z.string()).default({}),
  held: z.partialRecord(sideSchema, heldSchema).default({}),
  /** Set while a folder is not the one that Mutagen's history is of. */
  replaced: z.boolean().optional(),
  /** Set until that history has been dropped. */
  forget: z.boolean().optional(),
});
type Facts = z.infer<typeof factsSchema>;

const SOME_FILE = fileEntry("", 0, false);

/** The deletions that are due on one side. */
class Deletions {
  readonly guard: DeletionGuard;
  private readonly tree = new Tree();
  private confirmed = new Set<string>();
  /** The contents that were made while deletions waited. Mutagen sees a rename as a deletion and a new file. */
  private made = new Map<string, number>();
  private waiting: string[] = [];

  constructor(side: Side, facts: Facts, saveFacts: () => void) {
    this.guard = new DeletionGuard(side, { tree: this.tree, facts, saveFacts });
  }

  /** Gives the changes that must wait. */
  judge(changes: Change[], totalFiles: number): Change[] {
    for (const { content } of changes.flatMap((change) => change.new.filter(isLeafItem)))
      this.made.set(content, (this.made.get(content) ?? 0) + 1);
    const unclaimed = new Map(this.made);
    const isRenamed = ({ content }: Item): boolean =>
      (unclaimed.set(content, (unclaimed.get(content) ?? 0) - 1).get(content) ?? 0) >= 0;
    const due = changes.filter(
      (change) => deletes(change) && !change.old.every((item) => this.confirmed.has(item.path)),
    );
    const items = due.flatMap((change) => change.old);
    const lost = items.filter((item) => !isLeafItem(item) || !isRenamed(item));
    const removals = lost.some(isLeafItem)
      ? lost.map((item) => ({ path: item.path, old: isLeafItem(item) ? SOME_FILE : FOLDER }))
      : [];
    this.tree.files = totalFiles;
    this.confirmed.clear();
    this.waiting = items.map((item) => item.path);
    const now = Date.now();
    const admitted = this.guard.admits(removals, { now, scanning: false, settled: false });
    const leaving = new Set(items.map(({ content }) => content));
    const puts = changes
      .flatMap((change) => (change.old.length === 0 ? change.new : []))
      .filter((item) => isLeafItem(item) && !leaving.has(item.content))
      .map((item) => ({ path: item.path, entry: SOME_FILE }));
    this.guard.arriving(puts, now);
    if (!admitted) return due;
    this.made.clear();
    return [];
  }

  /** Lets through what is held now, and nothing that is deleted later. */
  confirm(): number {
    const files = this.guard.hold?.files ?? 0;
    if (files === 0) return 0;
    this.confirmed = new Set(this.waiting);
    this.guard.reset();
    return files;
  }
}

export const deletes = (change: Change): boolean =>
  change.old.length > 0 && (change.new.length === 0 || change.old[0]?.kind === KIND.folder);

/** One session's guards, which outlast its connections and the process. */
export class Safeguards {
  private readonly facts: Facts;
  private readonly sides: Record<Side, Deletions>;
  private readonly file: string;

  constructor(stateFolder: string, session: string) {
    this.file = path.join(stateFolder, `${session}-safeguards.json`);
    this.facts = readFacts(this.file);
    const deletions = (side: Side): Deletions => new Deletions(side, this.facts, () => this.save());
    this.sides = { local: deletions("local"), remote: deletions("remote") };
  }

  get holds(): Hold[] {
    return Object.values(this.sides).flatMap(({ guard }) => guard.hold ?? []);
  }

  /** Whether deletions wait for a moment's quiet, after which another cycle must look at them. */
  get isWaiting(): boolean {
    return Object.values(this.sides).some(({ guard }) => guard.waiting.length > 0 && !guard.hold);
  }

  get isReplaced(): boolean {
    return Boolean(this.facts.replaced);
  }

  /** Once a replaced folder would delete nothing, it starts afresh: where the two differ they are in conflict. */
  get wantsFreshStart(): boolean {
    return this.isReplaced && !this.isWaiting && this.holds.length === 0;
  }

  noteIdentity(side: Side, identity: string): void {
    const { identities, held } = this.facts;
    if (identities[side] === identity) return;
    if (identities[side] !== undefined) {
      held[otherSide(side)] = { reason: "replaced", deletedBefore: 0, total: 0 };
      this.facts.replaced = true;
    }
    identities[side] = identity;
    this.save();
  }

  /** Takes all the changes of a cycle for one side, which has that many files, and gives those that must wait. */
  withhold(side: Side, changes: Change[], totalFiles: number): Change[] {
    const { held, replaced } = this.facts;
    if (held[side]?.total === 0) held[side].total = totalFiles;
    const overwrites = replaced ? changes.filter((change) => change.old.length > 0 && !deletes(change)) : [];
    return [...overwrites, ...this.sides[side].judge(changes, totalFiles)];
  }

  confirm(): number {
    return this.sides.local.confirm() + this.sides.remote.confirm();
  }

  requestFreshStart(): void {
    this.facts.forget = true;
    this.save();
  }

  /** Calls `forget` if a fresh start is due. The daemon must not be running. */
  startAfresh(forget: () => void): void {
    if (!this.facts.forget) return;
    forget();
    Object.assign(this.facts, { forget: undefined, replaced: undefined });
    for (const { guard } of Object.values(this.sides)) guard.reset();
    this.save();
  }

  private save(): void {
    writeFileAtomic(this.file, JSON.stringify(this.facts));
  }
}

/** Facts that cannot be read vouch for no history. */
function readFacts(file: string): Facts {
  const text = unlessMissing(() => readFileSync(file, "utf8"));
  try {
    return factsSchema.parse(JSON.parse(text ?? ""));
  } catch {
    return { format: 1, identities: {}, held: {}, forget: true };
  }
}
