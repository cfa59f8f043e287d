// Makes one bundle per process, in a folder named by the hash of the sources. A build never changes once it is made,
// so running processes are safe from edits to the checkout.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const root = path.dirname(__dirname);

/** Packages that load native addons or files of their own, and so cannot be bundled. */
const EXTERNAL = ["bufferutil", "libsql", "node-pty", "piscina", "ssh2"];
/** A process's `main.ts`, a pool's `*.thread.ts`, a CLI verb, or a `*.lazy.ts` that is loaded only when needed. */
const ENTRY = /(\/main|\.thread|\.lazy|^cli\/verbs\/[a-z-]+|^platform\/boot)\.ts$/;
const PANEL_ENTRY = "hub/panel/app.tsx";
const KEPT_BUILDS = 5;

/**
 * @param {string[]} files the sources, relative to the package root
 * @param {string} builds the folder that holds this user's builds
 * @returns {string} the build's folder
 */
function ensureBuild(files, builds) {
  const hash = createHash("sha256");
  for (const file of files.toSorted()) hash.update(`${file}\0`).update(fs.readFileSync(path.join(root, file)));
  const id = hash.digest("hex").slice(0, 12);
  const build = path.join(builds, id);
  const made = [path.join(root, "dist", id), build].find((folder) => fs.existsSync(folder));
  if (made) return made;

  fs.mkdirSync(builds, { recursive: true });
  const staging = fs.mkdtempSync(path.join(builds, ".bundling-"));
  try {
    fs.chmodSync(staging, 0o755);
    bundle(files, id, staging);
    if (path.dirname(builds) !== root) linkExternals(staging);
    fs.renameSync(staging, build);
  } catch (error) {
    // Another command may have finished the same build first.
    if (!fs.existsSync(build)) throw error;
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
  dropOldBuilds(builds);
  return build;
}

/**
 * @param {string[]} files
 * @param {string} id
 * @param {string} outdir
 */
function bundle(files, id, outdir) {
  const { buildSync } = require("esbuild");
  buildSync({
    absWorkingDir: root,
    entryPoints: files
      .filter((file) => ENTRY.test(file))
      .map((file) => ({ in: file, out: file.slice(0, -3).replaceAll("/", "-") })),
    outdir,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // `import()` becomes a deferred `require`, which also works inside the code cache's vm.Script.
    supported: { "dynamic-import": false },
    external: [...EXTERNAL, "utf-8-validate"],
    // The MCP SDK loads a JSON Schema validator that our server replaces. Leaving it out saves a megabyte and a half.
    alias: { ajv: "./scripts/left-out.cjs", "ajv-formats": "./scripts/left-out.cjs" },
    define: { BUILD_FOLDER: "__dirname" },
    loader: { ".sh": "text", ".ps1": "text" },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logLevel: "error",
  });
  if (files.includes(PANEL_ENTRY)) {
    buildSync({
      absWorkingDir: root,
      entryPoints: files.filter((file) => file === PANEL_ENTRY || file.startsWith("hub/panel/static/")),
      entryNames: "[name]",
      outdir: path.join(outdir, "panel"),
      bundle: true,
      splitting: true,
      format: "esm",
      jsx: "automatic",
      jsxImportSource: "preact",
      loader: { ".html": "copy", ".svg": "copy", ".webmanifest": "copy" },
      minify: true,
      logLevel: "error",
    });
  }
  const { version } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
  fs.writeFileSync(path.join(outdir, "build.json"), JSON.stringify({ version, id, external: EXTERNAL }));
}

/**
 * Lets a build outside the package find the packages that it does not hold.
 * @param {string} build
 */
function linkExternals(build) {
  fs.mkdirSync(path.join(build, "node_modules"));
  for (const name of EXTERNAL) {
    const installed = (require.resolve.paths(name) ?? [])
      .map((folder) => path.join(folder, name))
      .find((folder) => fs.existsSync(folder));
    if (installed) fs.symlinkSync(installed, path.join(build, "node_modules", name), "junction");
  }
}

/** @param {string} builds */
function dropOldBuilds(builds) {
  const newestFirst = fs
    .readdirSync(builds)
    .filter((name) => /^[0-9a-f]{12}$/.test(name))
    .map((name) => path.join(builds, name))
    .sort((a, b) => fs.statSync(b).mtimeMs - fs.statSync(a).mtimeMs);
  for (const old of newestFirst.slice(KEPT_BUILDS)) fs.rmSync(old, { recursive: true, force: true });
}

module.exports = { ensureBuild };
