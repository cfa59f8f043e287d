import { unpack } from "../../platform/unpack.ts";

const MAX_RELEASE_BYTES = 2 * 1024 ** 3;

/** On a slow disk this takes longer than a worker may go without a heartbeat. */
export default function unpackRelease({ archive, folder }: { archive: string; folder: string }): void {
  unpack(archive, folder, { maxBytes: MAX_RELEASE_BYTES });
}
