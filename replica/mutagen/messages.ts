// The messages of Mutagen 0.18.1 between its daemon and an agent, as far as they are read or written here.
import { childPath } from "../relative-path.ts";
import { field, Message } from "./protobuf.ts";

export const REQUEST = { poll: 1, scan: 2, stage: 3, supply: 4, transition: 5 } as const;
export const KIND = { folder: 0, file: 1, link: 2, untracked: 100 } as const;
export const MODE = { twoWaySafe: 1, oneWayReplica: 4 } as const;
export const WATCH = { byMutagen: 1, none: 3 } as const;
export const STAGE = { dataFolder: 1, besideRoot: 2 } as const;
const PORTABLE_LINKS = 2;
const PORTABLE_MODES = 1;
const MUTAGEN_SYNTAX = 1;

/** Mutagen's own scratch files in a synced folder start so. */
export const MUTAGEN_TEMPORARY = ".mutagen-temporary-";

/** One thing in a tree that is removed or made. */
export interface Item {
  path: string;
  kind: number;
  executable: boolean;
  /** A file's digest or a link's target. */
  content: string;
}

/** Replaces what is at a path, with all that lies under it. */
export interface Change {
  path: string;
  /** Parents come first. */
  old: Item[];
  new: Item[];
  message: Message;
}

export function readChange(message: Message): Change {
  const path = message.text(1);
  return { path, old: readItems(path, message.message(2)), new: readItems(path, message.message(3)), message };
}

export function readItems(root: string, tree: Message | undefined): Item[] {
  const entries: [string, Message][] = tree ? [[root, tree]] : [];
  const items: Item[] = [];
  for (const [path, entry] of entries) {
    const content = entry.one(8)?.toString("base64") ?? entry.text(12);
    items.push({ path, kind: entry.count(1), executable: entry.count(9) !== 0, content });
    for (const child of entry.messages(5))
      entries.push([childPath(path, child.text(1)), child.message(2) ?? new Message()]);
  }
  return items;
}

export const isLeafItem = ({ kind }: Item): boolean => kind === KIND.file || kind === KIND.link;

/** The answer to a transition: what each path now holds, and the problems. `results` has no entry for what was withheld. */
export function transitionResponse(
  changes: Change[],
  withheld: Map<Change, string | undefined>,
  applied: Message,
): Buffer {
  const results = applied.list(1).values();
  const fields = changes.flatMap((change) => {
    if (!withheld.has(change)) return field(1, results.next().value ?? []);
    const old = change.message.one(2);
    const problem = withheld.get(change);
    return [
      field(1, old ? field(1, old) : []),
      ...(problem ? [field(2, [field(1, change.path), field(2, problem)])] : []),
    ];
  });
  const rest = [
    ...applied.list(2).map((problem) => field(2, problem)),
    field(3, applied.count(3)),
    field(4, applied.text(4)),
  ];
  return Buffer.concat([...fields, ...rest]);
}

/** The answer to a scan that finds nothing new: a delta that copies every block of the last snapshot. */
export function sameSnapshot(scan: Message): Buffer {
  return field(1, field(3, scan.message(1)?.list(3).length ?? 0));
}

export interface EndpointSettings {
  root: string;
  /** In Mutagen's syntax. They come after the session's own. */
  ignores: string[];
  stage: number;
  fileMode: number;
  folderMode: number;
  watch?: number;
  readOnly?: boolean;
}

export function readOpening(opening: Message): { session: string; root: string } {
  return { session: opening.text(1), root: String(opening.list(4).at(-1) ?? "") };
}

/** An endpoint takes its settings from its first message, so they can change while the session and its history stay. */
export function withSettings(opening: Message, settings: EndpointSettings): Buffer {
  const { root, ignores, stage, fileMode, folderMode, watch, readOnly } = settings;
  const configuration = [
    field(1, PORTABLE_LINKS),
    field(16, stage),
    ...(watch ? [field(21, watch)] : []),
    ...(readOnly ? [field(11, MODE.oneWayReplica)] : []),
    ...ignores.map((pattern) => field(32, pattern)),
    field(34, MUTAGEN_SYNTAX),
    field(61, PORTABLE_MODES),
    field(63, fileMode),
    field(64, folderMode),
    field(65, ""),
    field(66, ""),
  ];
  return Buffer.concat([opening.bytes, field(3, configuration), field(4, root), ...(readOnly ? [field(5, 1)] : [])]);
}

/** What a forwarder is asked to dial, or `undefined` when it is asked for anything else. */
export function readForwarding(opening: Message): string | undefined {
  return opening.text(4) === "tcp" && opening.count(6) === 0 ? opening.text(5) : undefined;
}
