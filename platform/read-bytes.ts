import { closeSync, constants, openSync, readSync } from "node:fs";
import { open } from "node:fs/promises";

/** Should the path turn into a pipe or a link after it was judged, the open neither waits nor follows. */
export const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
/** Up to this size, reading at once costs less than the trips to the thread pool would. */
const SMALL_BYTES = 128 * 1024;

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
