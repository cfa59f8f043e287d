// Runs before every command, so it only stats the sources; hashing and bundling load when they have changed.
const fs = require("node:fs");
const path = require("node:path");

const root = path.dirname(__dirname);
const SOURCE_FOLDERS = [
  "cli",
  "hub",
  "ipc",
  "link",
  "platform",
  "protocol",
  "replica",
  "scripts",
  "state",
  "supervisor",
  "workers",
];

/**
 * Every file that decides what a build holds, and their folders, relative to the package root.
 * @returns {{ files: string[], folders: string[] }}
 */
function sources() {
  const files = ["package.json"];
  const folders = [...SOURCE_FOLDERS];
  for (const folder of folders) {
    for (const entry of fs.readdirSync(`${root}/${folder}`, { withFileTypes: true })) {
      if (entry.name[0] !== ".") (entry.isDirectory() ? folders : files).push(`${folder}/${entry.name}`);
    }
  }
  return { files, folders };
}

/**
 * Where builds go: beside the sources, or in the user's cache when that folder is read-only.
 * @returns {string}
 */
function buildsFolder() {
  const dist = path.join(root, "dist");
  try {
    fs.accessSync(fs.existsSync(dist) ? dist : root, fs.constants.W_OK);
    return dist;
  } catch {
    const cache = process.env.XDG_CACHE_HOME || path.join(require("node:os").homedir(), ".cache");
    return path.join(cache, "towline", root.replace(/[^A-Za-z0-9]+/g, "-").slice(-200));
  }
}

/**
 * The folder of the build that matches the sources as they are now.
 * @returns {string}
 */
function currentBuild() {
  const builds = buildsFolder();
  const stampFile = path.join(builds, "stamp");
  const [stamped, known, list = ""] = fs.existsSync(stampFile) ? fs.readFileSync(stampFile, "utf8").split("\n") : [];
  if (known && stamped === fingerprint(list.split("\0")) && fs.existsSync(known)) return known;

  const { files, folders } = sources();
  // A folder changes when an entry comes or goes. In an installed package, npm replaces all or nothing.
  const watched = path.basename(path.dirname(root)) === "node_modules" ? ["package.json"] : [...files, ...folders];
  const before = fingerprint(watched);
  const build = require("./bundle.cjs").ensureBuild(files, builds);
  fs.mkdirSync(builds, { recursive: true });
  fs.writeFileSync(`${stampFile}.${process.pid}`, `${before}\n${build}\n${watched.join("\0")}`);
  fs.renameSync(`${stampFile}.${process.pid}`, stampFile);
  return build;
}

/**
 * No edit, rename or restored backup can keep a ctime.
 * @param {string[]} paths
 * @returns {string}
 */
function fingerprint(paths) {
  const stamps = paths.map((name) => fs.statSync(`${root}/${name}`, { throwIfNoEntry: false })?.ctimeMs ?? 0);
  return Buffer.from(Float64Array.from(stamps).buffer).toString("base64");
}

module.exports = { currentBuild };

if (require.main === module) console.log(currentBuild());
