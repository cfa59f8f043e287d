const PATH_NAME = /(^|_)(path|paths|dir|directory|cwd|workdir|source|destination)$|^filepath$/i;
/** A word that leads out of a folder, and is not the start of a comment. */
const PATH_SHAPE = /^(\/(?![/*])|~[\\/]|\.\.[\\/]|[a-z]:[\\/]|file:\/\/)\S*$/i;
const MAX_DEPTH = 8;

/** The files that a call's arguments name. Each agent has its own words for them, so their shape counts as well. */
export function namedPaths(value: unknown, name = "", depth = MAX_DEPTH): string[] {
  if (typeof value === "string") return isPathName(name) || PATH_SHAPE.test(value) ? [value] : [];
  if (typeof value !== "object" || value === null || depth === 0) return [];
  return Object.entries(value).flatMap(([key, each]) => namedPaths(each, Array.isArray(value) ? name : key, depth - 1));
}

export function isPathName(name: string): boolean {
  return PATH_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_"));
}
