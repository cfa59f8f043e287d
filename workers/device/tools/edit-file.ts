import { statSync } from "node:fs";
import * as z from "zod";
import { readBytes } from "../../../platform/read-bytes.ts";
import { inTurn, replaceFile } from "../../../platform/replace-file.ts";
import { needRegularFile, withFile } from "../files/file-errors.ts";
import { MAX_EDIT_BYTES, replaceText } from "../files/replace-text.ts";
import { defineTool } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

export const editFile = defineTool({
  name: "edit_file",
  description: [
    "Replaces one piece of text in a file on this computer.",
    "oldText must be in the file exactly once, with the same spaces and tabs: copy it from read_file, with enough lines around it to be unique.",
    "Write line breaks as \\n; the file keeps its own line endings, encoding and permissions.",
  ].join(" "),
  annotations: { title: "Edit a file", destructiveHint: true, idempotentHint: false, openWorldHint: false },
  input: z.object({
    path: pathArgument,
    oldText: z.string().min(1, "oldText cannot be empty. To make a new file, use write_file"),
    newText: z.string().describe("What takes its place. Empty removes it."),
    replaceAll: z.boolean().optional().describe("Replace every occurrence instead of exactly one."),
  }),
  unlogged: ["oldText", "newText"],
  run: ({ path, ...edit }, { permissions, recordStart }) =>
    withFile(permissions, path, "write", (file) =>
      inTurn(file, async () => {
        // Whether a text matches tells what the file holds.
        permissions.need("read");
        const before = statSync(file);
        needRegularFile(file, before);
        if (before.size > MAX_EDIT_BYTES)
          throw new Error(`${file} has ${before.size} bytes, and edit_file takes ${MAX_EDIT_BYTES}. Use run_command.`);
        const original = await readBytes(file, before.size);
        const { bytes, count, line } = replaceText(file, original, edit);
        if (bytes.equals(original)) return `${file} is unchanged: newText is the same as oldText.`;
        recordStart();
        await replaceFile(file, bytes, before);
        return `Edited ${file} ${count === 1 ? "at" : `in ${count} places, from`} line ${line}.`;
      }),
    ),
});
