import { closeSync, constants, openSync, readSync } from "node:fs";
import { open } from "node:fs/promises";
import { encodingOf, isBinary } from "./encoding.ts";

/** Should the path turn into a pipe or a link after it was judged, the open neither waits nor follows. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
/** Up to this size, reading at once costs less than the trips to the thread pool would. */
const SMALL_BYTES = 128 * 1024;
const CHUNK_BYTES = 256 * 1024;

/** The first `size` bytes of a regular file. */
export function readBytesSync(file: string, size: number): Buffer {
  const fd = openSync(file, READ_FLAGS);
  try {
    const bytes = Buffer.allocUnsafe(size);
    let filled = 0;
    for (let got = 1; got > 0 && filled < size; filled += got) got = readSync(fd, bytes, filled, size - filled, null);
    return bytes.subarray(0, filled);
  } finally {
    closeSync(fd);
  }
}

/** A regular file that `stat` gave that size. The kernel's own files say 0 whatever they hold. */
export function readBytes(file: string, size: number): Buffer | Promise<Buffer> {
  if (size <= SMALL_BYTES) return readBytesSync(file, size || SMALL_BYTES);
  return open(file, READ_FLAGS).then((handle) => handle.readFile().finally(() => handle.close()));
}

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
