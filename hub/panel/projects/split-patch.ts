export interface FilePatch {
  path: string;
  /** Empty for a binary file, a new mode or a plain rename. */
  hunks: string;
  /** What git says of such a change. */
  summary: string;
  added: number;
  removed: number;
}

/** The files of a patch that git wrote. Its lines end with a line feed, and nothing else does. */
export function splitPatch(patch: string): FilePatch[] {
  return `\n${patch.replace(/\n$/, "")}`
    .split("\ndiff --git ")
    .slice(1)
    .map((section) => {
      const lines = section.split("\n");
      const first = lines.findIndex((line) => line.startsWith("@@"));
      const [names = "", ...headers] = first < 0 ? lines : lines.slice(0, first);
      const body = first < 0 ? [] : lines.slice(first);
      const renamed = headers.find((line) => /^(rename|copy) to /.test(line))?.replace(/^\w+ to /, "");
      return {
        path: renamed ?? names.slice((names.length + 1) / 2).replace("b/", ""),
        hunks: body.join("\n"),
        summary: headers.filter((line) => !/^(index |--- |\+\+\+ |similarity )/.test(line)).join(", "),
        added: body.filter((line) => line.startsWith("+")).length,
        removed: body.filter((line) => line.startsWith("-")).length,
      };
    });
}
