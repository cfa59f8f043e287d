import { createReadStream } from "node:fs";
import { absolutePath } from "../platform/paths.ts";
import { readBounded } from "../platform/streams.ts";
import { textOf } from "../platform/versioned-file.ts";

/** The text of a file that the user named, where `-` is stdin. */
export async function readText(file: string, maxBytes: number): Promise<string> {
  const name = file === "-" ? "The input" : file;
  const bytes = await readBounded(file === "-" ? process.stdin : createReadStream(absolutePath(file)), maxBytes);
  if (!bytes) throw new Error(`${name} is over ${maxBytes} bytes. Shorten it, or split it into notes.`);
  const text = textOf(bytes);
  if (text === undefined) throw new Error(`${name} is not text. Save it as UTF-8.`);
  return text;
}
