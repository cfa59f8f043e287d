import { gzipSync } from "node:zlib";
import { Header, type HeaderData } from "tar";

export type ArchiveEntry = HeaderData & { content?: string | Buffer };

/** A gzipped tar archive of exactly these entries, whatever they say. */
export function archiveOf(entries: ArchiveEntry[]): Buffer {
  const blocks = entries.flatMap(({ content = "", ...fields }) => {
    const body = Buffer.from(content);
    const header = new Header({ type: "File", mode: 0o644, size: body.length, ...fields });
    header.encode();
    return [header.block, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
