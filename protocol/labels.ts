import type { Labels } from "./fleet.ts";

/** In place of a machine's name: the one with the most room. A machine that is really called this comes first. */
export const AUTO_MACHINE = "auto";
export const MAX_LABELS = 64;
/** Other names for what a machine finds by itself. */
const LABEL_ALIASES = new Map([
  ["aarch64", "arm64"],
  ["amd64", "x64"],
  ["x86_64", "x64"],
  ["darwin", "macos"],
]);

const LABEL = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._=:-]{0,63}$/u;

/** Reads labels as users type them: separated by commas or spaces, in any letter case. */
export function parseLabels(words: string[]): string[] {
  const labels = words
    .flatMap((word) =>
      word
        .normalize()
        .toLowerCase()
        .split(/[\s,]+/),
    )
    .filter(Boolean);
  const odd = labels.find((label) => !LABEL.test(label));
  if (odd) throw new Error(`"${odd}" cannot be a label. A label is up to 64 letters, digits and the signs . _ = : -`);
  return [...new Set(labels.map((label) => LABEL_ALIASES.get(label) ?? label))];
}

export function allLabels(labels?: Labels): string[] {
  return [...new Set([...(labels?.set ?? []), ...(labels?.found ?? [])])];
}
