import { renameSync, rmSync } from "node:fs";
import path from "node:path";
import { Piscina } from "piscina";
import { download } from "../../link/download.ts";
import { ARCHIVE_ROOT, archiveName, feedFile } from "../../link/feed.ts";
import { bundlePath } from "../../platform/build.ts";
import type { Program } from "../../platform/installation.ts";
import { stateFolder } from "../../platform/paths.ts";
import { storeProgram } from "../../platform/program-store.ts";
import type { Offer } from "./offer.ts";

/** Says what is being done now. */
export type Narrate = (step: string, percent?: number) => void;

/** Downloads, verifies, unpacks and probes a release. Nothing of it runs before its hash is known to be the signed one. */
export function obtain({ feed, manifest }: Offer, narrate: Narrate): Promise<Program> {
  const { version, build, size, sha256 } = manifest;
  return storeProgram(build, async ({ folder }) => {
    const downloads = stateFolder("program", "downloads");
    const archive = path.join(downloads, archiveName(manifest));
    const unpacked = `${folder}-unpacked`;
    const step = `Downloading ${version} (${Math.ceil(size / 1e6)} MB) from ${feed.url}.`;
    narrate(step, 0);
    const onProgress = (received: number): void => narrate(step, Math.floor((100 * received) / size));
    await download({ from: feedFile(feed, archiveName(manifest)), file: archive, sha256, maxBytes: size, onProgress });

    narrate("Its signature and hash are right. Unpacking it.");
    const pool = new Piscina({ filename: bundlePath("workers/upgrade/unpack.thread"), minThreads: 1, maxThreads: 1 });
    try {
      await pool.run({ archive, folder: unpacked });
      renameSync(path.join(unpacked, ARCHIVE_ROOT), folder);
    } finally {
      await pool.destroy();
      for (const leftover of [unpacked, downloads]) rmSync(leftover, { recursive: true, force: true });
    }
    narrate("Checking that it runs on this computer.");
  });
}
