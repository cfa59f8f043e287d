import { chmodSync, constants, copyFileSync, cpSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

/** Sources, tests and other systems' binaries, which are most of the size of the native packages. */
const UNUSED = new RegExp(
  String.raw`[\\/](node_modules|test|examples|deps|third_party|obj\.target|prebuilds[\\/](?!${process.platform}-[^\\/]*${process.arch})[^\\/]+)$|\.(map|pdb|md|ts)$`,
);

/** Copies a build with the packages that it loads, so that the copy runs with nothing else but Node. */
export function copyProgram(buildFolder: string, destination: string): void {
  const copy = (from: string, to: string): void =>
    cpSync(from, to, {
      recursive: true,
      mode: constants.COPYFILE_FICLONE,
      filter: (file) => file === from || !UNUSED.test(file),
    });
  const copied = new Map<string, string>();
  const copyPackage = (name: string, neededBy: string, neededByCopy: string): void => {
    const searched = createRequire(path.join(neededBy, "index.js")).resolve.paths(name) ?? [];
    const found = searched.map((folder) => path.join(folder, name)).find((folder) => existsSync(folder));
    // Optional packages for other systems are not installed.
    if (!found) return;
    const source = realpathSync(found);
    if (copied.get(name) === source) return;
    const target = path.join(copied.has(name) ? neededByCopy : destination, "node_modules", name);
    if (!copied.has(name)) copied.set(name, source);
    copy(source, target);
    const manifest = JSON.parse(readFileSync(path.join(source, "package.json"), "utf8"));
    for (const next of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }))
      copyPackage(next, source, target);
  };
  copy(buildFolder, destination);
  const { external } = JSON.parse(readFileSync(path.join(buildFolder, "build.json"), "utf8"));
  for (const name of external) copyPackage(name, buildFolder, destination);
}

export function copyNode(node: string, destination: string): void {
  copyFileSync(node, destination, constants.COPYFILE_FICLONE);
  chmodSync(destination, 0o755);
}
