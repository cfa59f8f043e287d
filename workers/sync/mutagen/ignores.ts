import type { Rules } from "../../../protocol/replica.ts";
import { DEFAULT_IGNORES, IGNORE_FILE } from "../../../replica/ignores.ts";

/** One list, since Mutagen has one. The defaults come after the ignore files, so that those cannot undo them. */
export function rulesOf(ignoreFiles: string[][], include: string[]): Rules {
  const distinct = new Map(ignoreFiles.map((list) => [list.join("\n"), list]));
  return { ignore: [[...distinct.values(), DEFAULT_IGNORES].flat()], include };
}

/** Mutagen's syntax is gitignore's, but for braces, and for refusing what git would pass over. */
export function mutagenPatterns({ ignore, include }: Rules): string[] {
  const patterns = [...ignore.flat(), ...include.map((pattern) => `!${pattern}`), `!/${IGNORE_FILE}`];
  return patterns
    .filter(isMeaningful)
    .map((pattern) => pattern.replace(/\\.|[{}]/g, (found) => found.padStart(2, "\\")));
}

function isMeaningful(pattern: string): boolean {
  const plain = pattern.replace(/\\./g, "x").replace(/\[[!^]?[^\]]+\]/g, "x");
  return !/^!?[./]*$|[[\\]/.test(plain);
}
