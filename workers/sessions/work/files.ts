import { lstatSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { readWhole, realPathIn, textOf, versionOf, writeWhole } from "../../../platform/versioned-file.ts";
import {
  type Listing,
  MAX_FILE_BYTES,
  MAX_LISTED,
  type ReadRequest,
  type WriteRequest,
} from "../../../protocol/session-work.ts";
import { type Permissions, Refusal } from "../../../state/permissions.ts";

/** The files in a session's folder, as far as a link may use them. */
export class SessionFiles {
  constructor(
    private readonly permissions: Permissions,
    private readonly dir: string,
  ) {}

  async list(asked: string, offset: number): Promise<Listing> {
    const folder = this.resolve(asked, "read");
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder.`);
    const names = (await readdir(folder)).filter((name) => !this.permissions.hides(path.join(folder, name))).sort();
    const entries = names.slice(offset, offset + MAX_LISTED).flatMap((name): Listing["entries"] => {
      const stats = lstatSync(path.join(folder, name), { throwIfNoEntry: false });
      if (!stats) return [];
      const kind = stats.isFile()
        ? "file"
        : stats.isDirectory()
          ? "directory"
          : stats.isSymbolicLink()
            ? "link"
            : "other";
      return [{ name, kind, size: stats.size, modified: Math.round(stats.mtimeMs) }];
    });
    return { entries, total: names.length };
  }

  async read({ path: asked, encoding }: ReadRequest): Promise<{ content: string; version: string }> {
    const bytes = await readWhole(this.resolve(asked, "read"), MAX_FILE_BYTES);
    const content = encoding === "base64" ? bytes.toString("base64") : textOf(bytes);
    if (content === undefined) throw new Error(`${asked} is not text. Read it with the encoding "base64".`);
    return { content, version: versionOf(bytes) };
  }

  async write({ path: asked, encoding, content, version }: WriteRequest): Promise<{ version: string }> {
    const file = this.resolve(asked, "write");
    if (asked.endsWith("/")) throw new Error(`${asked} names a folder. Add the file's name.`);
    const bytes = Buffer.from(content, encoding === "base64" ? "base64" : "utf8");
    if (encoding === "base64" && bytes.toString("base64").replaceAll("=", "") !== content.replace(/[\s=]/g, ""))
      throw new Error("The content is not base64.");
    return { version: await writeWhole(file, bytes, MAX_FILE_BYTES, version) };
  }

  private resolve(asked: string, scope: "read" | "write"): string {
    this.permissions.need(scope);
    const real = realPathIn(this.dir, asked);
    if (!real) throw new Refusal(`Refused: ${asked} is outside the session's folder, ${this.dir}.`);
    if (this.permissions.hides(real))
      throw new Refusal(`Refused: ${asked} is in Towline's own state, or in .git, which needs the "shell" scope.`);
    return real;
  }
}
