import { statSync } from "node:fs";
import * as z from "zod";
import { inTurn, replaceFile } from "../../../platform/replace-file.ts";
import { plural } from "../../../platform/text.ts";
import { needRegularFile, withFile } from "../files/file-errors.ts";
import { defineTool } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

export const writeFile = defineTool({
  name: "write_file",
  description:
    "Creates a text file on this computer, or replaces all of one, with exactly this content as UTF-8. Makes missing folders. To change part of a file, use edit_file, which also keeps its encoding and line endings.",
  annotations: { title: "Write a file", destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.object({ path: pathArgument, content: z.string() }),
  unlogged: ["content"],
  run: ({ path, content }, { permissions, recordStart }) =>
    withFile(permissions, path, "write", (file) =>
      inTurn(file, async () => {
        if (path.endsWith("/")) throw new Error(`${path} names a folder. Add the file's name.`);
        const before = statSync(file, { throwIfNoEntry: false });
        if (before) needRegularFile(file, before);
        const bytes = Buffer.from(content);
        recordStart();
        await replaceFile(file, bytes, before);
        return `${before ? "Overwrote" : "Created"} ${file} (${plural(bytes.length, "byte")}).`;
      }),
    ),
});
