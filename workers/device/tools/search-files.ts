import { statSync } from "node:fs";
import * as z from "zod";
import { plural } from "../../../platform/text.ts";
import { needRegularFile, withFile } from "../files/file-errors.ts";
import type { SearchResult } from "../files/search.thread.ts";
import { search } from "../files/search.ts";
import { defineTool, withNote } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

const NAMED_SKIPS = 5;

export const searchFiles = defineTool({
  name: "search_files",
  description: [
    "Searches a folder on this computer, and all below it.",
    "With pattern, finds lines and gives path:line:text. With glob alone, finds files by name.",
    "Leaves out .git, binary files and links, and unless includeIgnored is set, node_modules and what .gitignore names.",
  ].join(" "),
  annotations: { title: "Search files", readOnlyHint: true, openWorldHint: false },
  input: z.object({
    pattern: z.string().min(1).max(10_000).optional().describe("A JavaScript regular expression, tried on each line."),
    path: pathArgument.default("."),
    glob: z.string().max(1000).optional().describe("Only these files, as in *.ts, src/**/*.{js,jsx} or !*.lock."),
    literal: z.boolean().optional().describe("Take pattern as plain text."),
    ignoreCase: z.boolean().optional(),
    includeIgnored: z.boolean().optional(),
    maxResults: z.int().min(1).max(5000).default(200),
  }),
  run: ({ path, ...query }, { permissions, signal }) =>
    withFile(permissions, path, "read", async (start) => {
      const stats = statSync(start);
      if (!stats.isDirectory()) needRegularFile(start, stats);
      const result = await search({ ...query, start }, permissions, signal);
      const nothing = `No matches in ${plural(result.searched, "file")} under ${start}.${query.includeIgnored ? "" : " Ignored files were left out; includeIgnored adds them."}`;
      return withNote(result.hits.join("\n") || nothing, gaps(result));
    }),
});

/** What was not searched must be said, or its silence reads as "no match". */
function gaps({ hits, searched, stopped, skipped }: SearchResult): string {
  const notes = [
    stopped === "results" && `There are more than these ${hits.length}. Narrow the search, or raise maxResults.`,
    stopped === "time" && `Time ran out after ${plural(searched, "file")}. Narrow path or glob to search the rest.`,
    skipped.length > 0 &&
      `${plural(skipped.length, "path")} could not be searched (unreadable, or over 128 MiB): ${skipped.slice(0, NAMED_SKIPS).join(", ")}`,
  ];
  return notes.filter(Boolean).join(" ");
}
