import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { list, type ReadEntry } from "tar";
import { messageOf } from "./errors.ts";
import { printable } from "./text.ts";

export interface UnpackLimits {
  /** The most that the files may hold together. */
  maxBytes: number;
  /** Only files of these names are written, and each must be there. */
  only?: string[];
}

const MAX_ENTRIES = 20_000;

/**
 * Unpacks a tar archive, gzipped or not, into a folder that it makes. Only regular files and folders are accepted:
 * a link, a device or a name that leads elsewhere refuses the whole archive, and the folder is removed. It blocks.
 */
export function unpack(archive: string, folder: string, { maxBytes, only }: UnpackLimits): void {
  const missing = new Set(only);
  let bytes = 0;
  let entries = 0;
  let open: number | undefined;
  const write = (entry: ReadEntry): void => {
    const segments = entry.path.split("/").filter((segment) => segment !== "" && segment !== ".");
    const shown = `"${printable(entry.path.slice(0, 200))}"`;
    if (entry.path.startsWith("/") || segments.some((segment) => /^\.\.[. ]*$|[\\:]/.test(segment)))
      throw new Error(`its entry ${shown} leads out of its folder`);
    if (++entries > MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} entries`);
    if (entry.type === "Directory") return;
    if (entry.type !== "File" && entry.type !== "OldFile") throw new Error(`its entry ${shown} is not a regular file`);
    bytes += entry.size;
    if (bytes > maxBytes) throw new Error(`it unpacks to more than ${maxBytes} bytes`);
    if (only && !missing.delete(segments.join("/"))) return;
    const file = path.join(folder, ...segments);
    mkdirSync(path.dirname(file), { recursive: true });
    const fd = openSync(file, "wx", (entry.mode ?? 0) & 0o100 ? 0o755 : 0o644);
    open = fd;
    entry.on("end", () => {
      open = undefined;
      closeSync(fd);
    });
    entry.on("data", (chunk: Buffer) => writeFileSync(fd, chunk));
  };
  mkdirSync(folder, { mode: 0o700 });
  try {
    list({ file: archive, sync: true, strict: true, maxReadSize: 256 * 1024, onReadEntry: write });
    if (missing.size > 0) throw new Error(`it lacks ${[...missing].join(", ")}`);
  } catch (error) {
    if (open !== undefined) closeSync(open);
    rmSync(folder, { recursive: true, force: true });
    throw new Error(`The archive ${path.basename(archive)} was refused: ${messageOf(error)}.`);
  }
}
