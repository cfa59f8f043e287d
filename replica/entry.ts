// What a path holds, as one short string: equal states are equal strings, and a tree of them is small.

/**
 * `d` a folder; `f` or, if executable, `x`, then a file's digest and size; `l` and a link's target; `i` ignored;
 * `r` ignored and rebuildable; `p` not read yet; `!` and why it cannot be read.
 */
export type Entry = string;

export const FOLDER = "d";
export const IGNORED = "i";
export const REBUILDABLE = "r";
export const PENDING = "p";

export const BLOCK_BYTES = 1024 * 1024;
const DIGEST_END = 44;

export const fileEntry = (digest: string, size: number, executable: boolean): Entry =>
  `${executable ? "x" : "f"}${digest}${size}`;
export const linkEntry = (target: string): Entry => `l${target}`;
export const problemEntry = (message: string): Entry => `!${message}`;

export const isExecutable = (entry?: Entry): boolean => entry?.[0] === "x";
export const isFile = (entry?: Entry): boolean => entry?.[0] === "f" || entry?.[0] === "x";
export const isLink = (entry?: Entry): boolean => entry?.[0] === "l";
export const isLeaf = (entry?: Entry): boolean => isFile(entry) || isLink(entry);
export const isProblem = (entry?: Entry): boolean => entry?.[0] === "!";
export const isIgnored = (entry?: Entry): boolean => entry === IGNORED || entry === REBUILDABLE;
/** Nothing may be concluded from such an entry, least of all a deletion. */
export const isUnknown = (entry?: Entry): boolean => entry === PENDING || isProblem(entry);

export const digestOf = (file: Entry): string => file.slice(1, DIGEST_END);
export const sizeOf = (entry?: Entry): number => (entry && isFile(entry) ? Number(entry.slice(DIGEST_END)) : 0);
/** A link's target, or a problem's message. */
export const textOf = (entry: Entry): string => entry.slice(1);
export const blockCount = (size: number): number => Math.ceil(size / BLOCK_BYTES);

export const withExecutable = (file: Entry, executable: boolean): Entry =>
  isExecutable(file) === executable ? file : `${executable ? "x" : "f"}${file.slice(1)}`;

export function sameContent(one?: Entry, other?: Entry): boolean {
  return isFile(one) && isFile(other) && one?.slice(1) === other?.slice(1);
}
