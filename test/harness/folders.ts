import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import path from "node:path";

export function writeFiles(root: string, files: Record<string, string | Uint8Array>): void {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    writeFileSync(path.join(root, file), content);
  }
}

/** `count` small files with distinct contents, ten to a folder. */
export function manyFiles(count: number, folder = "src"): Record<string, string> {
  const file = (index: number) => [`${folder}/${Math.floor(index / 10)}/${index}.ts`, `// ${folder} ${index}\n`];
  return Object.fromEntries(Array.from({ length: count }, (_, index) => file(index)));
}

/** All that a folder holds: a file's text, `-> target` for a link, and `/` for an empty folder. */
export function snapshot(root: string, folder = "", found: Record<string, string> = {}): Record<string, string> {
  const names = readdirSync(path.join(root, folder));
  if (names.length === 0 && folder) found[folder] = "/";
  for (const name of names) {
    const file = path.posix.join(folder, name);
    const stats = lstatSync(path.join(root, file));
    if (stats.isDirectory()) snapshot(root, file, found);
    else if (stats.isSymbolicLink()) found[file] = `-> ${readlinkSync(path.join(root, file))}`;
    else found[file] = stats.isFile() ? readFileSync(path.join(root, file), "utf8") : "special";
  }
  return found;
}
