import { type Dirent, realpathSync, type Stats, statSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import type { Permissions } from "../../../state/permissions.ts";
import { withFile } from "../files/file-errors.ts";
import { defineTool, withNote } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

interface Entry {
  name: string;
  kind: "file" | "directory" | "other";
  size?: number;
  modified?: string;
  link?: true;
}

const PAGE = 2000;

export const listDir = defineTool({
  name: "list_dir",
  description:
    "Lists one folder on this computer, by name, as JSON: [{name, kind: file|directory|other, size, modified}]. To find files deeper down, use search_files with a glob.",
  annotations: { title: "List a folder", readOnlyHint: true, openWorldHint: false },
  input: z.object({
    path: pathArgument,
    offset: z.int().min(0).default(0).describe(`How many entries to skip. One call gives ${PAGE}.`),
  }),
  run: ({ path: asked, offset }, { permissions }) =>
    withFile(permissions, asked, "read", async (folder) => {
      if (!statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder. Read a file with read_file.`);
      const all = (await readdir(folder, { withFileTypes: true }))
        .filter(({ name }) => !permissions.hides(path.join(folder, name)))
        .sort((a, b) => (a.name < b.name ? -1 : 1));
      const end = offset + PAGE;
      const entries = await Promise.all(all.slice(offset, end).map((entry) => entryOf(folder, entry, permissions)));
      return withNote(
        JSON.stringify(entries),
        end < all.length && `The folder has ${all.length} entries. List more with offset ${end}.`,
      );
    }),
});

async function entryOf(folder: string, entry: Dirent, permissions: Permissions): Promise<Entry> {
  const file = path.join(folder, entry.name);
  const link = entry.isSymbolicLink() || undefined;
  const stats = link ? linkTarget(file, permissions) : await lstat(file).catch(() => undefined);
  const known = stats ?? entry;
  return {
    name: entry.name,
    kind: known.isFile() ? "file" : known.isDirectory() ? "directory" : "other",
    size: stats?.isFile() ? stats.size : undefined,
    modified: stats?.mtime.toJSON(),
    link,
  };
}

/** Nothing is told of a target that may not be read, not even that it exists. */
function linkTarget(link: string, permissions: Permissions): Stats | undefined {
  try {
    const real = realpathSync.native(link);
    return permissions.shows(real) ? statSync(real) : undefined;
  } catch {
    return undefined;
  }
}
