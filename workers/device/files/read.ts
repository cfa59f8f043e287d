import { open } from "node:fs/promises";
import { encodingOf, isBinary } from "../../../platform/encoding.ts";
import { READ_FLAGS } from "../../../platform/read-bytes.ts";

const CHUNK_BYTES = 256 * 1024;

export function binaryError(file: string): Error {
  return new Error(
    `${file} is not text: it holds NUL bytes. Text is UTF-8, or UTF-16 with a byte order mark; inspect or convert anything else with run_command.`,
  );
}

export interface Lines {
  text: string;
  /** The number of the last line that was reached. */
  last: number;
  /** What ended the text: the end of the file, the asked count, or the size limit. */
  end: "file" | "count" | "size";
}

/** `count` lines from line `first` on, of a file of any size, in memory that `maxLength` bounds. */
export async function readLines(
  file: string,
  { first, count, maxLength }: { first: number; count: number; maxLength: number },
  signal: AbortSignal,
): Promise<Lines> {
  let text = "";
  let last = 0;
  let atLineStart = true;
  for await (const chunk of textChunks(file, signal)) {
    for (let start = 0; start < chunk.length; ) {
      if (atLineStart && last + 1 >= first + count) return { text, last, end: "count" };
      if (atLineStart) last++;
      const lineEnd = chunk.indexOf("\n", start) + 1;
      const stop = lineEnd || chunk.length;
      if (last >= first) text += chunk.slice(start, stop);
      if (text.length > maxLength) return { text: text.slice(0, maxLength), last, end: "size" };
      atLineStart = lineEnd > 0;
      start = stop;
    }
  }
  return { text, last, end: "file" };
}

async function* textChunks(file: string, signal: AbortSignal): AsyncGenerator<string> {
  const handle = await open(file, READ_FLAGS);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const next = async (): Promise<Buffer> => buffer.subarray(0, (await handle.read(buffer)).bytesRead);
    let bytes = await next();
    const decoder = new TextDecoder(encodingOf(bytes));
    if (isBinary(new TextDecoder(decoder.encoding).decode(bytes))) throw binaryError(file);
    for (; bytes.length > 0; bytes = await next()) {
      signal.throwIfAborted();
      yield decoder.decode(bytes, { stream: true });
    }
    yield decoder.decode();
  } finally {
    await handle.close();
  }
}
