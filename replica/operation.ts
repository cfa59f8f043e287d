import type { Operation } from "../protocol/replica.ts";
import { BLOCK_BYTES, isFile, sameContent, sizeOf } from "./entry.ts";

/** Why an operation failed when the disk was not as planned. A new look and a new plan mend it. */
export const STALE = "It keeps changing. It will sync once it holds still.";

/** The bytes that must reach the receiver: none for a rename or a change of mode. */
export function contentBytes(operation: Operation): number {
  return needsContent(operation) ? sizeOf(operation.entry) : 0;
}

export function needsContent({ old, entry, from }: Operation): boolean {
  return isFile(entry) && from === undefined && !sameContent(old, entry);
}

/** Whether the content is staged block by block beforehand, rather than sent along with the operation. */
export const travelsInBlocks = (operation: Operation): boolean => contentBytes(operation) > BLOCK_BYTES;

/** The operation's share of its batch's data. */
export function batchedBytes(operation: Operation): number {
  const bytes = contentBytes(operation);
  return bytes > BLOCK_BYTES ? 0 : bytes;
}
