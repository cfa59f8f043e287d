// `node platform-boot.cjs ENTRY [ARGS…]` runs a bundle through V8's code cache, which saves a third of its start
// time and memory. V8 checks only the length of the source, so the cache is named by the hash of the content.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { Script } from "node:vm";
import { writeFileAtomic } from "./atomic-file.ts";
import { buildFolder, bundlePath } from "./build.ts";
import { unlessMissing } from "./errors.ts";
import { stateFolder, statePath } from "./paths.ts";

/** By then the functions that a start needs have been compiled, and so go into the cache. */
const SAVE_AFTER_MS = 1000;

function boot(entry: string): void {
  const filename = bundlePath(entry);
  const source = readFileSync(filename, "utf8");
  const key = createHash("sha256").update(source).update(`${process.version}${process.execArgv}`).digest("hex");
  const prefix = `${path.basename(filename)}.`;
  const cacheFile = statePath("cache", prefix + key.slice(0, 16));
  const cachedData = unlessMissing(() => readFileSync(cacheFile));
  const script = new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, {
    filename,
    cachedData,
  });
  if (script.cachedDataRejected !== false) setTimeout(save, SAVE_AFTER_MS, script, cacheFile, prefix).unref();
  const loaded = { exports: {} };
  script.runInThisContext()(loaded.exports, require, loaded, filename, buildFolder);
}

function save(script: Script, cacheFile: string, prefix: string): void {
  try {
    const folder = stateFolder("cache");
    for (const name of readdirSync(folder)) if (name.startsWith(prefix)) rmSync(path.join(folder, name));
    writeFileAtomic(cacheFile, script.createCachedData());
  } catch {
    // Without a cache the next start is slower, and no more.
  }
}

// The C library has read what `spawnDetached` set for it.
for (const name of ["TOWLINE_TUNING", ...(process.env.TOWLINE_TUNING?.split(",") ?? [])]) delete process.env[name];
boot(process.argv.splice(2, 1).join());
