// What a person must be shown of a tool call before they approve it.
import type { Tool } from "./transcript.ts";

/** Spells out the characters that would hide or reorder what someone is about to approve, or pass for a space. */
export function revealed(text: string): string {
  return text.replace(
    /(?![ \n\t]|\r(?:\n|$))[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}

/** The files of a call that neither its diffs nor its arguments show. */
export function otherPaths({ paths = [], diffs = [], input = "" }: Tool): string[] {
  const shown = new Set([
    ...diffs.map(({ path }) => JSON.stringify(path)),
    // Arguments are indented JSON, which has one value on a line.
    ...input.split("\n").map((line) => line.replace(/^ *("[\w-]+": )?/, "").replace(/,$/, "")),
  ]);
  return paths.filter((path) => !shown.has(JSON.stringify(path)));
}
