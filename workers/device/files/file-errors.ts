import { existsSync, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../../platform/errors.ts";
import type { Permissions } from "../../../state/permissions.ts";

const MEANINGS: Record<string, string> = {
  EACCES: "this computer's user has no permission for it",
  EPERM: "the system does not permit it",
  ENOTDIR: "a part of the path is a file, not a folder",
  EEXIST: "a part of the path is a file, not a folder",
  ELOOP: "its links lead in a circle",
  ENAMETOOLONG: "a name in the path is too long",
  ENOSPC: "the disk is full",
  EDQUOT: "the user's disk quota is used up",
  EROFS: "the disk is read-only",
};

/** Runs a file tool on the real path of `asked`, once the limits allow it, and puts the system's errors into words. */
export async function withFile<Result>(
  permissions: Permissions,
  asked: string,
  scope: "read" | "write",
  use: (real: string) => Result | Promise<Result>,
): Promise<Result> {
  let real: string | undefined;
  try {
    real = permissions.file(asked, scope);
    return await use(real);
  } catch (error) {
    const code = codeOf(error) ?? "";
    if (code === "ENOENT" && real) throw await notFound(permissions, real);
    throw MEANINGS[code] ? new Error(`Cannot ${scope} ${asked}: ${MEANINGS[code]} (${code}).`) : error;
  }
}

/** Opening a pipe waits for a writer, and opening a device may act on it, so neither is opened. */
export function needRegularFile(file: string, stats: Stats): void {
  if (stats.isDirectory()) throw new Error(`${file} is a folder. See what it holds with list_dir.`);
  if (!stats.isFile()) throw new Error(`${file} is a pipe, socket or device. File tools take only regular files.`);
}

/** Names are never rewritten, so one that only looks like the asked one is shown with its odd characters spelled out. */
export async function notFound(permissions: Permissions, real: string): Promise<Error> {
  let missing = real;
  while (!existsSync(path.dirname(missing)) && path.dirname(missing) !== missing) missing = path.dirname(missing);
  const folder = path.dirname(missing);
  const names = permissions.shows(folder) ? await readdir(folder).catch(() => []) : [];
  const wanted = looks(path.basename(missing));
  const twin = names.find((name) => looks(name) === wanted && !permissions.hides(path.join(folder, name)));
  return new Error(
    twin === undefined
      ? `${real} does not exist. See what is there with list_dir on ${folder}.`
      : `${real} does not exist, but ${folder} holds ${escaped(twin)}, which looks the same. Use that exact name.`,
  );
}

function looks(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s\p{Cf}]/gu, "")
    .replace(/[\u2018\u2019]/g, "'");
}

function escaped(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
