// Files that come with a message. They are kept in the session's own folder, so the project's stays clean.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { unlessMissing } from "../../platform/errors.ts";
import { MAX_ATTACHED_BYTES } from "../../protocol/agent-limits.ts";
import type { Upload } from "../../protocol/agent-status.ts";
import type { Attached } from "../../protocol/transcript.ts";
import { attachmentPath } from "../../state/session-files.ts";

/** The images that models take, by how they begin. A model refuses one whose stated type is not its own. */
const IMAGES: [type: string, start: RegExp][] = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
];

export function saveAttachments(id: string, uploads: Upload[]): Attached[] {
  if (uploads.reduce((sum, { data }) => sum + Buffer.byteLength(data, "base64"), 0) > MAX_ATTACHED_BYTES)
    throw new Error("Attachments may come to 20 MiB in one message. Send fewer at a time.");
  return uploads.map(({ name, data }) => {
    const bytes = Buffer.from(data, "base64");
    const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 12);
    const file = `${digest}-${name.replace(/[^\w.-]+/g, "_").slice(-100)}`;
    mkdirSync(attachmentPath(id), { recursive: true, mode: 0o700 });
    writeFileAtomic(attachmentPath(id, file), bytes);
    const mimeType = IMAGES.find(([, start]) => start.test(bytes.toString("latin1", 0, 12)))?.[0];
    return { name, file, bytes: bytes.length, mimeType: mimeType ?? "application/octet-stream" };
  });
}

/** In base64. */
export function readAttachment(id: string, file: string): string {
  const isName = /^[0-9a-f]{12}-/.test(file) && path.basename(file) === file;
  const data = isName ? unlessMissing(() => readFileSync(attachmentPath(id, file), "base64")) : undefined;
  if (data === undefined) throw new Error("The session has no such attachment.");
  return data;
}
