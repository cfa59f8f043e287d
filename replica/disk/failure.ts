import { codeOf, messageOf } from "../../platform/errors.ts";
import { STALE } from "../operation.ts";

/** The disk is not as the plan expected. */
export class Stale extends Error {
  constructor() {
    super(STALE);
  }
}

const DENIED = "Permission denied. Give this user access, or add it to .towlineignore.";
const FULL = "The disk is full. Free some space, and it will sync.";
const BAD_NAME = "This disk cannot hold that name. Rename it on the other side.";

const EXPLANATIONS: Record<string, string> = {
  ENOENT: STALE,
  ENOTDIR: STALE,
  EISDIR: STALE,
  EEXIST: STALE,
  ENOTEMPTY: STALE,
  ELOOP: STALE,
  EACCES: DENIED,
  EPERM: DENIED,
  ENOSPC: FULL,
  EDQUOT: FULL,
  EFBIG: "It is larger than this disk or user may hold. Add it to .towlineignore.",
  EROFS: "The disk is read-only. Mount it for writing, and it will sync.",
  EBUSY: "Another program holds it. Close that program, and it will sync.",
  ENAMETOOLONG: "The name or the path is too long for this disk. Shorten it.",
  EILSEQ: BAD_NAME,
  EINVAL: BAD_NAME,
};

/** A failed file operation in words, with its remedy. */
export function explain(error: unknown): string {
  return EXPLANATIONS[codeOf(error) ?? ""] ?? messageOf(error);
}
