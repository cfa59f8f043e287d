// A repository's own git settings, which whoever works in it can write.
import { createHash } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import path from "node:path";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";
import { stateFolder } from "../../../platform/paths.ts";

export interface Setting {
  key: string;
  value: string;
}

const COMMAND =
  /^(filter\..+\.(clean|smudge|process)|gpg\.(.+\.)?(program|defaultkeycommand)|lfs\.(extension|customtransfer)\..+)$/s;
/** What `git lfs install --local` writes. */
const STOCK_FILTER = /^git-lfs (clean -- %f|smudge -- %f|filter-process)$/;
/** These lead git to other settings, or to another checkout. */
const REDIRECTS = /^(include(if)?\.|extensions\.worktreeconfig$|core\.(worktree|bare)$)/;
const SHARED = ["objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow", "lfs", "worktrees"];

/** From the output of `git config --list --show-scope -z`. */
export function ownSettings(listing: string): Setting[] {
  return [...listing.matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope]) => scope === "local" || scope === "worktree")
    .map(([, , key = "", value = "true"]) => ({ key, value }));
}

export function isCommand({ key, value }: Setting): boolean {
  return COMMAND.test(key) && !STOCK_FILTER.test(value);
}

/**
 * A folder for `GIT_COMMON_DIR` that has the repository's data, and a copy of its settings without the commands.
 * A confined agent could otherwise add one after the settings were read.
 */
export function standInFor(gitFolder: string, top: string, settings: Setting[]): string {
  const folder = stateFolder("git", createHash("sha256").update(`${gitFolder}\0${top}`).digest("hex").slice(0, 32));
  for (const name of SHARED) {
    const [target, link] = [path.join(gitFolder, name), path.join(folder, name)];
    if (existsSync(target) && !existsSync(link)) symlinkSync(target, link);
  }
  const kept = settings.filter((setting) => !isCommand(setting) && !REDIRECTS.test(setting.key));
  writeFileAtomic(path.join(folder, "config"), kept.map(spell).join(""));
  return folder;
}

function spell({ key, value }: Setting): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [section, ...between] = key.split(".");
  const name = between.pop();
  return name
    ? `[${section}${between.length > 0 ? ` ${quote(between.join("."))}` : ""}]\n${name} = ${quote(value)}\n`
    : "";
}
