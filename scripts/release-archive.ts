import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { create } from "tar";
import { ARCHIVE_ROOT, archiveName, type Manifest, PLATFORM, type Release } from "../link/feed.ts";
import { buildFolder, buildName, readBuildInfo } from "../platform/build.ts";
import { NODE_FILE, RELEASE_FILE } from "../platform/installation.ts";
import { copyNode, copyProgram } from "../platform/program-copy.ts";
import { probeProgram } from "../platform/program-store.ts";
import { sha256 } from "../platform/secrets.ts";

export interface ArchiveOptions {
  /** The feed's folder. */
  out: string;
  version: string;
  release: Release;
  /** The Node that goes into the archive. */
  node: string;
  /** gzip's, from 0 to 9. */
  level: number;
  /** The bundles; by default those of this checkout. */
  bundles?: string;
}

const repository = path.dirname(import.meta.dirname);

/** Makes the archive, and gives what its manifest says of it. */
export async function buildArchive(options: ArchiveOptions): Promise<Omit<Manifest, "expires">> {
  const { out, version, bundles = buildFolder } = options;
  const staging = mkdtempSync(path.join(tmpdir(), "towline-release-"));
  try {
    const folder = path.join(staging, ARCHIVE_ROOT);
    const sources = readBuildInfo(bundles);
    // Builds are stored by name, so a release must share its own with no checkout and no release of other keys.
    const id = sha256(JSON.stringify([sources.id, options.release, sha256(readFileSync(options.node))])).slice(0, 12);
    const info = { ...sources, version, id };
    const program = { build: buildName(info), folder, node: path.join(folder, NODE_FILE) };
    copyProgram(bundles, folder);
    copyNode(options.node, program.node);
    copyLicences(options.node, folder);
    writeFileSync(path.join(folder, "build.json"), JSON.stringify(info));
    writeFileSync(path.join(folder, RELEASE_FILE), JSON.stringify(options.release));
    const fault = await probeProgram(program);
    if (fault) throw new Error(`The release does not run by itself: ${fault}. Give --node a build from nodejs.org.`);

    mkdirSync(out, { recursive: true });
    const file = path.join(out, archiveName({ version, platform: PLATFORM }));
    // A feed may be served while this runs.
    const partial = `${file}.partial`;
    await create({ file: partial, cwd: staging, portable: true, follow: true, gzip: { level: options.level } }, [
      ARCHIVE_ROOT,
    ]);
    const bytes = readFileSync(partial);
    renameSync(partial, file);
    return { version, build: program.build, platform: PLATFORM, size: bytes.length, sha256: sha256(bytes) };
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function copyLicences(node: string, folder: string): void {
  copyFileSync(path.join(repository, "LICENSE"), path.join(folder, "LICENSE"));
  const nodeLicence = ["LICENSE", "../LICENSE", "../share/doc/nodejs/copyright"]
    .map((name) => path.resolve(path.dirname(node), name))
    .find(existsSync);
  if (nodeLicence) copyFileSync(nodeLicence, path.join(folder, "LICENSE.node"));
}
