import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import * as z from "zod";
import { decode, encodingOf, isBinary } from "../../../platform/encoding.ts";
import { readBytes, readBytesSync } from "../../../platform/read-bytes.ts";
import { plural } from "../../../platform/text.ts";
import { needRegularFile, withFile } from "../files/file-errors.ts";
import { binaryError, type Lines, readLines } from "../files/read.ts";
import { defineTool, type ToolOutput, withNote } from "../tool.ts";
import { pathArgument } from "./path-argument.ts";

const MAX_TEXT_BYTES = 2_000_000;
const MAX_IMAGE_BYTES = 10_000_000;
const SIGNATURE_BYTES = 12;
/** The first bytes, in hex, of the formats that models can see. */
const IMAGES: [mimeType: string, signature: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];
const NOT_UTF8 =
  "This file is not valid UTF-8: each \ufffd stands for bytes in another encoding. edit_file keeps them; write_file would lose them.";

export const readFile = defineTool({
  name: "read_file",
  description: [
    "Reads a file on this computer. Text comes back as it is, without line numbers, so it can be copied into edit_file.",
    "PNG, JPEG, GIF and WebP come back as images.",
    "For part of a file, or one over 2 MB, give offset and limit; search_files finds the line.",
  ].join(" "),
  annotations: { title: "Read a file", readOnlyHint: true, openWorldHint: false },
  input: z.object({
    path: pathArgument,
    offset: z.int().min(0).optional().describe("The first line to read; the file's first line is 1."),
    limit: z.int().min(1).optional().describe("How many lines to read."),
  }),
  run: ({ path, offset, limit }, { permissions, signal }) =>
    withFile(permissions, path, "read", async (file) => {
      const stats = statSync(file);
      needRegularFile(file, stats);
      const { size } = stats;
      const ranged = offset !== undefined || limit !== undefined;
      if (!ranged && size <= MAX_TEXT_BYTES) return present(file, await readBytes(file, size));
      if (imageType(readBytesSync(file, SIGNATURE_BYTES))) {
        if (size <= MAX_IMAGE_BYTES) return present(file, await readBytes(file, size));
        throw new Error(`${file} has ${size} bytes, and an image may have ${MAX_IMAGE_BYTES}. Scale it down first.`);
      }
      if (!ranged) {
        throw new Error(
          `${file} has ${size} bytes, and one read takes ${MAX_TEXT_BYTES}. Read a part with offset and limit, or use search_files.`,
        );
      }
      const first = offset || 1;
      const range = { first, count: limit ?? Number.POSITIVE_INFINITY, maxLength: MAX_TEXT_BYTES };
      return presentLines(file, first, await readLines(file, range, signal));
    }),
});

function imageType(bytes: Buffer): string | undefined {
  const head = bytes.toString("hex", 0, SIGNATURE_BYTES);
  return IMAGES.find(([, signature]) => signature.test(head))?.[0];
}

function present(file: string, bytes: Buffer): ToolOutput {
  const mimeType = imageType(bytes);
  if (mimeType) return [{ type: "image", mimeType, data: bytes.toString("base64") }];
  const text = decode(bytes);
  if (isBinary(text)) throw binaryError(file);
  return withNote(text, encodingOf(bytes) === "utf-8" && !isUtf8(bytes) && NOT_UTF8);
}

function presentLines(file: string, first: number, { text, last, end }: Lines): ToolOutput {
  if (first > Math.max(last, 1)) throw new Error(`${file} has ${plural(last, "line")}, so there is no line ${first}.`);
  const notes = [
    end === "count" && `Lines ${first}-${last}. More follow: read on with offset ${last + 1}.`,
    end === "size" && `Cut in line ${last}, at ${MAX_TEXT_BYTES} characters.`,
    text.includes("\ufffd") && "Each \ufffd may stand for bytes that are not UTF-8.",
  ];
  return withNote(text, notes.filter(Boolean).join(" "));
}
