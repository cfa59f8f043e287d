// The hub can write `.towlineignore`. The machine takes only versions that go on ignoring all that its own does.
import { IGNORE_FILE, readPatterns } from "./ignores.ts";
import { fold } from "./relative-path.ts";

/** In any spelling that a disk may take for it. */
export const isIgnoreFile = (file: string): boolean => !file.includes("/") && fold(file) === IGNORE_FILE;

/** Throws if replacing the machine's ignore file with `incoming`, or with nothing, could let an ignored file travel. */
export function refuseLifting(own: string, incoming?: string): void {
  const line = liftingLine(readPatterns(own), incoming === undefined ? [] : readPatterns(incoming));
  if (line === undefined) return;
  const [did, agree] =
    incoming === undefined
      ? ["deleted it", "delete it"]
      : [`${line.startsWith("!") ? "added or moved" : "removed"} the line "${line}"`, "make the same change"];
  throw new Error(
    `The workspace ${did}, and only this machine can lift an ignore. To agree, ${agree} here. Otherwise undo that in the workspace.`,
  );
}

/** A pattern that is gone, or a `!` that newly follows one. The last line that matches a path decides. */
export function liftingLine(own: string[], incoming: string[]): string | undefined {
  const unmet = new Map(own.map((line, position) => [line, position]));
  const positions = new Map(unmet);
  let earliestException = { line: "", position: own.length };
  for (const line of incoming.toReversed()) {
    const position = positions.get(line) ?? -1;
    if (line.startsWith("!")) {
      if (position < earliestException.position) earliestException = { line, position };
    } else if (unmet.delete(line) && earliestException.position < position) return earliestException.line;
  }
  return [...unmet.keys()].find((line) => !line.startsWith("!"));
}
